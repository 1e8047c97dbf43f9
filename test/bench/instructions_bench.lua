-- The costs that are too small for a clock: the hooks with recording off, and sampling.
local bench = require "bench.harness"
local t = require "support"

local TARGETS = {
  json = { scale = 0.2, off = 1.01, sampling = 1.02 },
  lint = { scale = 0.2, off = 1.01, sampling = 1.02 },
  churn = { scale = 0.1, off = 1.02, sampling = 1.05 },
  trees = { scale = 0.25, off = 1.02, sampling = 1.05 },
}

t.corpus("workloads")
local stock, ours = bench.seeded()
local folder, commands = t.tempdir(), {}
for workload, target in pairs(TARGETS) do
  local scale = target.scale
  commands[workload .. ".stock"] = bench.workload(stock, workload, { scale = scale })
  commands[workload .. ".off"] = bench.workload(ours, workload, { scale = scale })
  commands[workload .. ".sampling"] = bench.workload(ours, workload,
    { scale = scale, out = folder .. "/" .. workload, start = { sample = 524288, stack = 32 } })
end
local counts = bench.instructions(commands)

local function print_ratios(heading, mode)
  bench.heading(heading .. ": instructions against the stock VM")
  for _, workload in ipairs(bench.workloads) do
    local count, base = counts[workload .. "." .. mode], counts[workload .. ".stock"]
    bench.figure(workload, count / base, { at_most = TARGETS[workload][mode], format = "x%.4f",
      note = ("%.0f million against %.0f"):format(count / 1e6, base / 1e6) })
  end
end

print_ratios("Recording off", "off")
print_ratios("sample = 524288 with 32 frames", "sampling")
