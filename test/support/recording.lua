-- Runs Lua in our VM, records it, and reads the recording back through `top --json`.
local files = require "support.files"
local json = require "dkjson"
local paths = require "support.paths"
local process = require "support.process"
local pretty = require "pl.pretty"
local tablex = require "pl.tablex"

local recording = {}

-- The flags for each way of running Lua. "eager" compiles a loop or an exit at its first run.
recording.modes = { off = { "-joff" }, on = {}, eager = { "-Ohotloop=1,hotexit=1" } }

local function join(...)
  local words = {}
  for _, list in ipairs { ... } do
    tablex.insertvalues(words, list)
  end
  return words
end

-- Runs `source` as script.lua in a new folder, where it can require test/modules/.
-- `options`: jit ("on", "off" or "eager"), args, files (beside it), and those of process.run.
-- Returns the result of process.run, with the folder as `dir`.
function recording.lua(source, options, run)
  options = tablex.copy(options or {})
  options.cwd = options.cwd or files.tempdir(options.files)
  options.env = tablex.union({ LUA_CPATH = paths.cpath }, options.env or {})
  files.write(options.cwd .. "/script.lua", source)
  local flags = assert(recording.modes[options.jit or "on"], "no such JIT mode")
  local command = join({ paths.luajit }, flags, { "script.lua" }, options.args or {})
  local result = (run or process.run)(command, options)
  result.dir = options.cwd
  return result
end

-- Records `source`, which keeps its line numbers and must succeed. It is recorded from its first
-- line to its last, unless it calls START() and perhaps STOP() itself.
-- `options`: start (the options of misc.memprof.start), and those of recording.lua.
-- Returns the recording's path, and the result of recording.lua.
function recording.record(source, options)
  local start = pretty.write(options and options.start or {}, "")
  local prologue = ("local START, STOP; do local memprof, options = misc.memprof, %s; "
    .. "function START() assert(memprof.start('out.bin', options)) end "
    .. "function STOP() assert(memprof.stop()) end end "):format(start)
  local result = recording.lua(prologue .. (source:find("START()", 1, true) and "" or "START(); ")
    .. source .. (source:find("STOP()", 1, true) and "" or "\nSTOP()"), options, process.ok)
  return result.dir .. "/out.bin", result
end

-- The decoded output of a command that must succeed. JSON's null is nil.
function recording.json(command, options)
  local value, _, problem = json.decode(process.ok(command, options).stdout)
  return assert(value, problem)
end

-- `top --json FILE`, with any more arguments.
function recording.top(file, ...)
  return recording.json(join({ paths.memprof, "top", "--json" }, { ... }, { file }))
end

-- The row called `name`, or the one for a line of script.lua; nil if there is none.
function recording.row(profile, name)
  name = type(name) == "number" and "script.lua:" .. name or name
  for _, row in ipairs(profile.rows) do
    if row.name == name then return row end
  end
end

function recording.allocs(profile, name)
  local row = recording.row(profile, name)
  return row and row.allocs or 0
end

return recording
