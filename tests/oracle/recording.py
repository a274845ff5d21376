"""R's answers on file, so that tests run without R. ``pytest --record FILE`` writes them."""

import json
from pathlib import Path

from tests.oracle.session import Oracle

TESTS = Path(__file__).parents[1]


class Recording(Oracle):
    """One test's questions and answers. With a session it asks R, and otherwise it replays."""

    def __init__(self, exchanges, session):
        self.exchanges, self.session, self.asked = exchanges, session, 0

    def ask(self, code, text, values):
        if self.session:
            self.exchanges.append({"code": code, "reply": self.session.ask(code, text, values)})
        known = self.asked < len(self.exchanges) and self.exchanges[self.asked]["code"] == code
        assert known, "R's answer is not on file: run this test file with --record"
        self.asked += 1
        return self.exchanges[self.asked - 1]["reply"]


def path_for(test_file):
    return (TESTS / "recorded" / Path(test_file).relative_to(TESTS)).with_suffix(".json")


def read(path):
    return json.loads(path.read_text("utf-8")) if path.exists() else {}


def write(path, tests):
    lines = [f"{json.dumps(name)}: {json.dumps(tests[name], ensure_ascii=False)}" for name in sorted(tests)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
