"""``python -m pyrpart.kernels.compiling [MODULE...]`` compiles what is out of date, and lists the objects."""

import sys

from pyrpart.kernels.compiling.objects import BuildError, build, modules_with_entries

if __name__ == "__main__":
    try:
        for path in build(sys.argv[1:] or modules_with_entries()):
            print(path)
    except BuildError as error:
        sys.exit(str(error))
