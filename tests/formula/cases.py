"""A data frame with a column of every kind, and formulas that use every operator and function."""

import numpy as np
import pandas as pd
import pytest

#: The frame's text is odd on purpose: "a" beside "A" tests collation, and "?" among digits conversion.
DOUBTFUL_TEXT = [
    pytest.mark.filterwarnings(f"ignore:{message}:pyrpart.RpartWarning")
    for message in (
        ".*g' is taken as .* differ only in case",
        ".*digits' is taken as",
        ".* If it is an identifier",
    )
]


def mixed_frame(n=40, seed=1):
    rng = np.random.default_rng(seed)

    def gaps(values):
        return pd.Series(values).mask(rng.random(n) < 0.12)

    day = pd.Timestamp("2019-12-01") + pd.to_timedelta(rng.integers(0, 500, n), "D")
    start = rng.integers(0, 5, n).astype(float)
    return pd.DataFrame(
        {
            "y": gaps(rng.normal(size=n) + 5),
            "x": gaps(rng.normal(size=n) * 3),
            "z": rng.random(n) * 10,
            "k": rng.integers(-4, 5, n),
            "g": gaps(rng.choice(["b", "A", "a", "it's", "_z"], n)),
            "f": pd.Categorical(gaps(rng.choice(["u", "v", "w"], n)), ["w", "none", "u", "v"]),
            "o": pd.Categorical(gaps(rng.choice(["lo", "mid", "hi"], n)), ["lo", "mid", "hi"], ordered=True),
            "flag": gaps(rng.random(n) < 0.5).astype("boolean"),
            "day": gaps(day),
            "when": day + pd.to_timedelta(rng.integers(4000, 800000, n), "s"),
            "digits": gaps(rng.choice(["1", "2.5", "10", "?"], n)),
            "Sepal.Length": rng.integers(40, 80, n) / 10,
            "Employed?": rng.choice(["Y", "N"], n),
            "class": rng.integers(1, 3, n),
            "start": start,
            "stop": start + rng.integers(1, 9, n),
        }
    )


SCOPE = {"limit": 2.5, "edges": [0, 2, 5, 10], "wanted": ["a", "b"]}

TERMS = """
log(z); log(x); log(k); log(z, 2); log(z, base = 10); log(z, b = 3); log2(z); log10(z); log1p(x); exp(x)
expm1(x); sqrt(x); abs(x); sign(x); floor(x); ceiling(x); trunc(x); round(x); round(k/2); round(x, 1)
round(Sepal.Length/4, 2); signif(x, 2); sin(x); cos(x); tan(x); asin(x); acos(x); atan(x); tanh(x); sinh(x)
base::log(z); I(x^2); I(x**3); I(-x^2); I(x^0.5); I(2^-k); I(2^k^2); I(x^0); I(1^x); I(z^x); I((1/k)^-3)
I(x/k); I(k/k); I(x - z - k); I(x/z*k); I(x - (z - k)); I(-x + +z); I(k%%3); I(x%%-2); I(k%/%2); I(x%/%k)
I(z%%k); I(z%/%0.1); I(2*k%%3); I(-k%%3); I(1e5*x + 0x10 - 5); I(x > 0); I(x >= limit); I(x*pi); I(flag + 1)
I(x > 0 & flag); I(x > 0 | flag); I(!flag); I(!x > 0 & flag | k == 0); I(k & x); xor(flag, x > 0)
I(flag == T); I(g == "a"); I(g != 'it\\'s'); I(g < "b"); I(f == "u"); I(o >= "mid"); I(o < "hi")
I(k == "1"); I(g == f); I(g %in% c("a", "A")); I(g %in% wanted); I(k %in% 1:3); I(f %in% c("u", NA))
I(!k %in% c(-1, 2)); I(x %in% NA); ifelse(x > 0, "pos", "neg"); ifelse(flag, x, 0)
ifelse(is.na(x), mean(x, na.rm = TRUE), x); ifelse(k > 0, g, "other"); ifelse(k > 0, f, 0)
ifelse(k > 0, NA, "a"); ifelse(k > 0, k, "none"); ifelse(no = 1, test = flag, yes = 2)
ifelse(k > 0, flag, FALSE); ifelse(k > 2, "a", ifelse(k < -2, "b", "c")); is.na(x); is.na(g)
is.finite(log(k)); is.infinite(1/k); complete.cases(x, g); pmin(x, z); pmax(x, 0, k)
pmin(x, 1, na.rm = TRUE); factor(k); as.factor(k); factor(f); as.factor(f); factor(o); factor(flag)
factor(g); factor(Sepal.Length); factor(k*1e5); factor(k/3); factor(k, levels = c(2, 1, 0))
factor(g, exclude = NULL); factor(class, labels = c("no", "yes")); factor(class, 2:1, c("b", "a"))
factor(class, labels = "L"); factor(k, levels = -1:1, labels = c("a", "b", "a")); factor(g, exclude = "a")
factor(k, ordered = TRUE); factor(o, ordered = FALSE); ordered(k); ordered(g, levels = c("b", "a"))
as.ordered(f); droplevels(f); addNA(f); relevel(f, "v"); relevel(factor(k), ref = 3); interaction(f, class)
interaction(g, o, drop = TRUE, sep = "_"); I(ordered(k) > "0"); cut(x, 3); cut(z, edges)
cut(z, breaks = c(5, -Inf, Inf)); cut(k, -4:4, right = FALSE); cut(k, c(-4, 0, 4), include.lowest = TRUE)
cut(k, c(-4, 0, 4), include.lowest = TRUE, right = FALSE); cut(z, 4, labels = FALSE)
cut(z, 2, c("low", "high"), ordered_result = TRUE); cut(z*1000, 3, dig.lab = 5)
cut(z, quantile(z), include = TRUE); cut(z, seq(0, 10, by = 2.5)); cut(z, seq(0, 1, length.out = 4)*10)
cut(z + 1000, 5); cut(z*0, 2); cut(z, c(0, quantile(z, 1:2/3), 11)); findInterval(k, c(-1, 2))
as.numeric(f); as.numeric(o); as.integer(x); as.numeric(digits); as.numeric(flag); as.numeric(factor(k))
as.numeric(as.character(factor(k))); as.numeric(cut(x, 3)); as.character(k); as.logical(k); as.double(day)
scale(x); scale(z, center = FALSE); scale(z, 1, 2); scale(z, scale = FALSE); I(z - mean(z)); I(z/sd(z))
I(z > median(z)); I(z/max(z, k)); I(z - min(x, na.rm = TRUE)); I(z/sum(z)*length(z)); I(z/var(z)/IQR(z))
toupper(g); tolower(`Employed?`); substr(g, 1, 1); substring(g, 2); nchar(digits); paste(g, k)
paste0(f, "-", o); paste(flag, class, sep = "/"); startsWith(g, "i"); endsWith(g, "z")
trimws(paste(" ", g)); I(day > "2020-06-01"); I(day >= as.Date("01/06/2020", "%d/%m/%Y")); I(day + 7)
I(day - as.Date("2020-01-01")); as.numeric(day - min(day, na.rm = TRUE)); as.Date(when)
I(when - as.POSIXct(day)); I(when + 60); difftime(when, day, units = "hours")
as.numeric(difftime(when, day), units = "weeks"); I(when < "2020-06-01 12:00:00"); weekdays(day)
months(when, TRUE); quarters(when); format(day, "%Y-%m"); as.numeric(format(when, "%H")); factor(day)
as.Date(k, "2020-01-01"); as.POSIXct(k, "UTC", "2020-01-01"); round(x, 1.5)
as.Date(k, origin = "2020-01-01"); pmin(day, as.Date("2020-06-01")); I((day - as.Date(when))/7); d$x
d[["Employed?"]]; log(d[, "z"]); d$`Employed?`
grepl("^[ab]", g); grepl("a", g, ignore.case = TRUE); grepl(".", digits, fixed = TRUE); grepl("u|w", f)
grepl("[[:punct:][:upper:]]", g); grepl("^[^[:digit:]]+$", digits); grepl("\\\\<s", g)
grepl("\\\\d{2}", digits); poly(x, 3, raw = TRUE); poly(k, degree = 2, raw = TRUE)
I(digits == 1); paste(x); addNA(day); addNA(round(x)); addNA(y > 5); paste(factor(class), factor(flag))
"""
TERMS = [term.strip() for line in TERMS.strip().splitlines() for term in line.split(";")]

FORMULAS = """
y ~ .; y~x+z; y ~ x; y ~ z + x - z + z; y ~ . - x - g; y ~ . - x + log(x); y ~ k + .; log(y) ~ .; d$y ~ .
y ~ x + g - g; y ~ -x + z; y ~ x + (z - x); y ~ x*z - x:z; y ~ (x + z + k)^2 - x:z - x:k - k:z; y ~ x + x
y ~ . - (x + z); y ~ x:x + z; I(y > 5) ~ x + y; I(y/z) ~ .; y ~ x + offset(log(z))
y ~ offset(z) + offset(k) + g; y ~ `Employed?` + Sepal.Length + class; `Employed?` ~ . - class
class ~ `x` + (g); as.factor(class) ~ .; f ~ x; o ~ x + g; as.character(g) ~ x
flag ~ x; factor(flag) ~ z; cut(y, 2) ~ x
day ~ z; cbind(z, class) ~ .; cbind(y, x) ~ g; cbind(y) ~ x; Surv(stop, class) ~ .
survival::Surv(z, flag) ~ x; Surv(z, class == 2) ~ g; Surv(z) ~ x; Surv(start, stop, class - 1) ~ x + o
Surv(event = class, time = y) ~ x; Surv(k, stop, flag) ~ x; y ~ cbind(x, z) + k; y ~ x > 0; y ~ z + x^2
scale(y) ~ x + 1; y ~ 0 + x - 1
"""
FORMULAS = [formula.strip() for line in FORMULAS.strip().splitlines() for formula in line.split(";")]
