# Answers requests from session.py, one JSON line each way. Doubles travel as raw bytes.
suppressMessages({library(rpart); library(rpart.plot); library(survival)})
invisible(icuSetCollate(locale = "en_US"))
options(width = 80, warn = -1)
pdf(NULL)

local({
  pack <- function(x) jsonlite::base64_enc(writeBin(as.double(x), raw(), endian = "little"))
  unpack <- function(text) {
    bytes <- jsonlite::base64_dec(text)
    x <- readBin(bytes, "double", length(bytes) / 8, endian = "little")
    replace(x, is.na(x), NA)
  }
  strings <- function(items) vapply(items, function(s) if (is.null(s)) NA_character_ else s, "")

  decode <- function(v) switch(v$type,
    frame = {
      d <- data.frame(setNames(lapply(v$columns, decode), strings(v$names)), check.names = FALSE)
      if (!is.null(v$rows)) row.names(d) <- strings(v$rows)
      d
    },
    factor = factor(unpack(v$data), seq_along(v$levels), strings(v$levels), ordered = v$ordered),
    text = strings(v$data),
    logical = as.logical(unpack(v$data)),
    integer = as.integer(unpack(v$data)),
    date = as.Date(unpack(v$data) / 86400),
    time = as.POSIXct(unpack(v$data), tz = "UTC"),
    double = if (is.null(v$dim)) unpack(v$data) else array(unpack(v$data), unlist(v$dim)))

  encode <- function(x) {
    if (is.null(x) || is.function(x) || is.environment(x)) return(list(type = "null"))
    if (is.language(x)) x <- deparse(x)
    if (is.list(x)) return(list(type = "list", names = if (!is.null(names(x))) I(names(x)),
                                data = unname(lapply(x, encode))))
    if (is.factor(x) || is.character(x)) return(list(type = "text", data = I(as.character(x))))
    list(type = "double", data = pack(unclass(x)), dim = if (!is.null(dim(x))) I(dim(x)))
  }

  input <- file("stdin", "r", encoding = "UTF-8")
  while (length(line <- readLines(input, 1))) {
    reply <- tryCatch({
      request <- jsonlite::fromJSON(line, simplifyVector = FALSE)
      for (name in names(request$values)) assign(name, decode(request$values[[name]]), globalenv())
      value <- NULL
      printed <- capture.output(for (e in parse(text = request$code, keep.source = FALSE)) {
        value <- withVisible(eval(e, globalenv()))
        if (request$text && value$visible) print(value$value)
      })
      if (request$text) encode(printed) else encode(value$value)
    }, error = function(e) list(type = "error", data = conditionMessage(e)))
    cat("\n@reply", jsonlite::toJSON(reply, auto_unbox = TRUE, null = "null", na = "null"), "\n")
    flush(stdout())
  }
})
