-- The pause for a snapshot against a full collection, and the time and memory of its analysis.
local bench = require "bench.harness"
local t = require "support"

local folder = t.tempdir()
local RUNS = math.min(bench.runs, 3) -- a run takes seconds

-- Each makes `count` objects, in the global `keep`.
local shapes = {
  { "list", "for i = 1, count do keep = { keep } end" },
  { "records", [[keep = {} for i = 1, count / 2 do keep[i] = { id = i, name = "n" .. i } end]] },
  { "mixed", [[keep = {}
    local class = { __index = {} }
    for i = 1, count / 6 do
      local session = setmetatable({ id = i, tags = { "a", "b" }, user = "u" .. i }, class)
      session.close = function() return session end
      keep["k" .. i] = session
    end]] },
}

-- It prints the seconds of a collection and of a snapshot, by the wall clock, in turns.
local PROGRAM = [[
local count, runs, file = tonumber(arg[1]), tonumber(arg[2]), arg[3]
local ffi = require "ffi"
ffi.cdef "int clock_gettime(int, long *)"
local reading = ffi.new "long[2]"
local function now()
  ffi.C.clock_gettime(1, reading)
  return tonumber(reading[0]) + tonumber(reading[1]) / 1e9
end
local function time(action, argument)
  local start = now()
  assert(action(argument))
  return now() - start
end
%s
collectgarbage()
for _ = 1, runs do
  os.remove(file)
  print(time(collectgarbage, "collect"), time(misc.memprof.snapshot, file))
end]]

local function measure(name, source, count)
  local file = folder .. "/heap"
  local script = t.write(folder .. "/script.lua", PROGRAM:format(source))
  local output = t.ok({ t.luajit, script, ("%d"):format(count), RUNS, file },
    { timeout = 1800 }).stdout
  local collections, pauses = {}, {}
  for collection, pause in output:gmatch("(%S+)%s+(%S+)") do
    collections[#collections + 1], pauses[#pauses + 1] = tonumber(collection), tonumber(pause)
  end
  local collection, pause = bench.median(collections), bench.median(pauses)
  local analysis = bench.interleave({ heap = { t.memprof, "heap", "--json", file } }, RUNS).heap
  local objects = require("dkjson").decode(analysis.runs[1].stdout).objects
  local label = ("%s, %g million: "):format(name, count / 1e6)
  bench.figure(label .. "pause", pause / collection, { at_most = 3, format = "x%.2f",
    note = ("%.0f ms against a collection's %.0f"):format(pause * 1e3, collection * 1e3) })
  bench.figure(label .. "analysis", analysis.cpu / pause, { at_most = 10, format = "x%.1f",
    note = ("%.0f ms against the pause"):format(analysis.cpu * 1e3) })
  bench.figure(label .. "memory an object", analysis.rss / objects,
    { at_most = 100, format = "%.0f B" })
  os.remove(file)
  return analysis.cpu / objects
end

bench.heading("Heap snapshots")
for _, shape in ipairs(shapes) do
  local small = measure(shape[1], shape[2], 1e6 * bench.scale)
  local large = measure(shape[1], shape[2], 1e7 * bench.scale)
  -- A quadratic step would give x10. The rest is the processor's cache, which holds less of more.
  bench.figure(shape[1] .. ": analysis an object, 10:1", large / small,
    { at_most = 2, format = "x%.2f" })
end
