from numpy.testing import assert_allclose


def test_poisson_tree_is_rs(vignette, recorded):
    code = """
        (fit <- rpart(skips ~ Opening + Solder + Mask + PadType + Panel, solder.balance,
                      method = "poisson", cp = 0.05))"""
    assert recorded.text(code) in vignette.printed
    code = """
        rate <- function(y) with(poisson.test(sum(y), length(y)), c(estimate, conf.int))
        t(sapply(split(solder.balance$skips, fit$where), rate))"""
    expected = recorded.value(code)
    assert_allclose(
        vignette["solder_fit"].leaf_report(correct=False)[["observed", "lower", "upper"]], expected
    )
    assert_allclose(vignette["solder_leaves"]["observed"], expected[:, 0])


def test_the_claims_trees_find_the_simulated_truth(vignette):
    assert set(vignette["frequency_fit"].frame["var"]) == {"age", "area", "<leaf>"}
    assert set(vignette["severity_fit"].frame["var"]) == {"car", "<leaf>"}
    assert_allclose(vignette["severity_leaves"]["prediction"], [1000, 2000], rtol=0.1)
    totals = vignette["costs"].sum()
    assert_allclose(totals[["two trees", "Tweedie tree"]], totals["truth"], rtol=0.1)


def test_survival_tree_is_rs(vignette, recorded):
    code = """
        set.seed(1)
        fit <- rpart(Surv(pgtime, pgstat) ~ age + eet + g2 + grade + gleason + ploidy, stagec)
        printcp(fit)"""
    assert recorded.text(code) in vignette.printed
    assert recorded.text("snip.rpart(prune(fit, 0.016), 6)") in vignette.printed
    code = (
        "summary(survfit(Surv(pgtime, pgstat) ~ 1, stagec, subset = grade > 2 & age > 56), c(2, 5, 10))$surv"
    )
    assert_allclose(vignette["outlook"].iloc[0], recorded.value(code))


def test_pictures_and_report(vignette):
    assert vignette.pictures() == {"solder", "severity", "lorenz", "stagec", "stagec-cp", "stagec-curves"}
    page = (vignette.output / "report.html").read_text("utf-8")
    assert "Progression of stage C prostate cancer" in page
    assert "Kaplan-Meier" in page
