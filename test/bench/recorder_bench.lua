-- What recording costs in CPU time, how large its files are, and whether reading keeps up.
local bench = require "bench.harness"
local path = require "pl.path"
local t = require "support"

local SCALE = 0.5
local TARGETS = {
  json = { every_event = 1.10, compressed = 1 / 4 },
  lint = { every_event = 1.10, compressed = 1 / 4 },
  churn = { every_event = 1.25, compressed = 1 / 50 },
  trees = { every_event = 1.25, compressed = 1 / 50 },
}
local folder = t.tempdir()

local function recorded(vm, workload, name, start)
  local out = folder .. "/" .. name
  local command = bench.workload(vm, workload, { out = out, start = start, scale = SCALE })
  -- Truncating the last run's file is no cost of this one.
  command.before = function() os.remove(out) end
  return command
end

local function time_ratio(label, result, stock, limit)
  bench.figure(label, result.cpu / stock.cpu,
    { at_most = limit, note = ("%.2f s against %.2f s"):format(result.cpu, stock.cpu) })
end

local function time_recording(workload)
  local times = bench.interleave {
    stock = bench.workload(bench.stock(), workload, { scale = SCALE }),
    lines = recorded(t.luajit, workload, "lines"),
    stacks = recorded(t.luajit, workload, "stacks", { stack = 32 }),
  }
  time_ratio("every event, CPU time", times.lines, times.stock, TARGETS[workload].every_event)
  time_ratio("every event with 32 frames, CPU time", times.stacks, times.stock, 1.5)
  if bench.peer then
    time_ratio("PEER, CPU time", bench.measure(recorded(bench.peer, workload, "peer")), times.stock)
  end
  return times.stock
end

local function time_parsing(stock)
  local times = bench.interleave({
    lines = { t.parse_memprof, folder .. "/lines" },
    stacks = { t.memprof, "top", "--by", "function", folder .. "/stacks" },
  }, math.min(bench.runs, 3))
  time_ratio("parsing, against the program's run", times.lines, stock, 1)
  time_ratio("parsing with stacks, against the run", times.stacks, stock, 1)
end

local function file_size(label, workload, level, limit)
  bench.measure(recorded(t.luajit, workload, "sized", { compress = level }))
  local size, events = path.getsize(folder .. "/sized"), bench.events(folder .. "/sized")
  local note = ("%.2f MB, %.2f bytes an event"):format(size / 1e6, size / events)
  if bench.peer then
    bench.figure(label, size / path.getsize(folder .. "/peer"), { at_most = limit, note = note })
  else
    bench.skipped(label, "needs PEER; ours is " .. note)
  end
end

for _, workload in ipairs(bench.workloads) do
  bench.heading("Recording " .. workload .. ", against the stock VM")
  time_parsing(time_recording(workload))
  file_size("uncompressed size, against PEER's", workload, 0, 0.55)
  file_size("size with compress = 3, against PEER's", workload, 3, TARGETS[workload].compressed)
end
