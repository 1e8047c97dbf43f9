-- The size of the exported page, and how soon Chromium has drawn it.
local Browser = require "support.browser"
local bench = require "bench.harness"
local programs = require "support.programs"
local t = require "support"

local function page_of(file)
  local page = file .. ".html"
  t.ok { t.memprof, "export", "-o", page, file }
  return page
end

-- The first page also pays for the browser's own start, so it is reported apart.
local function pages(browser, lint, stacks)
  local first, times = browser:open(lint), {}
  for i = 1, bench.runs do
    browser:request("POST", "/url", { url = "about:blank" })
    times[i] = browser:open(lint)
  end
  bench.figure("lint: size", #t.read(lint) / 1e6, { at_most = 5, format = "%.2f MB" })
  bench.figure("lint: until it is drawn", bench.median(times),
    { at_most = 1, format = "%.2f s",
      note = ("%.2f s in a browser that had just started"):format(first) })
  bench.figure("a million stacks: size", #t.read(stacks) / 1e6, { format = "%.2f MB" })
  bench.figure("a million stacks: until it is drawn", browser:open(stacks), { format = "%.2f s" })
  local folded = browser:text("#flame-note"):match("^([%d,]+) of ") or "0"
  bench.figure("a million stacks: said to be folded away", tonumber((folded:gsub(",", ""))),
    { at_least = 1, format = "%d" })
end

bench.heading("The page, for recordings with stacks")
local lint = t.tempdir() .. "/lint.bin"
bench.measure(bench.workload(t.luajit, "lint", { out = lint, start = { stack = 64 } }))
local stacks = t.record(programs.many_stacks(6), { jit = "off", start = { stack = 16 } })
local lint_page, stacks_page = page_of(lint), page_of(stacks)
local browser = Browser.start()
local done, problem = pcall(pages, browser, lint_page, stacks_page)
browser:stop()
assert(done, problem)
