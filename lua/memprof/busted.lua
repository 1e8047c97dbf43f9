-- Adds `assert.allocates_nothing(fn, ...)` to luassert, which busted uses.
local assert = require "luassert"
local say = require "say"

local has_misc, misc = pcall(require, "misc")
if not (has_misc and misc.memprof and misc.memprof.measure_lines) then
  error("memprof.busted needs the profiler's LuaJIT: run busted --lua=memprof-luajit", 0)
end

local LINES_SHOWN = 10

---@class memprof.Counts
---@field allocs integer
---@field reallocs integer
---@field allocated_bytes integer

---@param counts memprof.Counts
---@return string
local function amount(counts)
  local blocks = counts.allocs + counts.reallocs
  local plural = blocks == 1 and "" or "s"
  return ("%d bytes in %d allocation%s"):format(counts.allocated_bytes, blocks, plural)
end

---@param source string a chunk's name, as debug.getinfo gives it
---@return string
local function file_of(source)
  return source:match("^[@=](.*)") or ('[string "%s"]'):format(source:match("^%C*"):sub(1, 40))
end

---@param result memprof.Counts|{lines: (memprof.Counts|{source: string, line: integer})[]}
---@return string
local function describe(result)
  local rows = { amount(result) .. ":" }
  for i, line in ipairs(result.lines) do
    if i > LINES_SHOWN then
      rows[#rows + 1] = ("... and %d more"):format(#result.lines - LINES_SHOWN)
      break
    end
    rows[#rows + 1] = ("%s:%d: %s"):format(file_of(line.source), line.line, amount(line))
  end
  return table.concat(rows, "\n  ")
end

---@param arguments table the function and its arguments; on return, those of the message
---@return boolean
local function allocates_nothing(_, arguments, level)
  local result, problem = misc.memprof.measure_lines(unpack(arguments, 1, arguments.n))
  if not result then
    error(problem, (level or 1) + 1)
  end
  arguments[1], arguments.n, arguments.nofmt = describe(result), 1, { true }
  return result.allocs + result.reallocs == 0
end

say:set("assertion.allocates_nothing.positive",
  "Expected the function to allocate nothing, but it took %s")
say:set("assertion.allocates_nothing.negative",
  "Expected the function to allocate, but it did not.")
assert:register("assertion", "allocates_nothing", allocates_nothing,
  "assertion.allocates_nothing.positive", "assertion.allocates_nothing.negative")
