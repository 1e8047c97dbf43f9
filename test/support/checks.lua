-- Records a folder's program repeatably, and runs the commands that judge recordings.
local json = require "dkjson"
local t = require "support"

local checks = {}

-- luajit-memprof with these arguments, in `folder`. Returns the result of t.run.
function checks.run(folder, ...)
  return t.run({ t.memprof, ... }, { cwd = folder })
end

-- Records main.lua into `name` (default run.bin). Any more arguments are options of `run`.
function checks.record(folder, name, ...)
  local command = { t.memprof, "run", "--repeatable", "--stack", "0", "-o", name or "run.bin", ... }
  command[#command + 1] = "main.lua"
  return t.ok(command, { cwd = folder, env = { LUA_PATH = "./?.lua;./?/init.lua;;" } })
end

-- A new folder with these files, or with this text as main.lua, and its recording run.bin.
function checks.project(files)
  local folder = t.tempdir(type(files) == "string" and { ["main.lua"] = files } or files)
  checks.record(folder)
  return folder
end

-- Writes the baseline of the folder's run.bin, and returns its path.
function checks.baseline(folder)
  t.ok({ t.memprof, "baseline", "-o", "base", "run.bin" }, { cwd = folder })
  return folder .. "/base"
end

-- The decoded output of `check` or `diff`, and the result of t.run.
function checks.json(folder, command, ...)
  local result = checks.run(folder, command, "--format", "json", ...)
  return assert(json.decode(result.stdout), result.stderr), result
end

-- The names of the rows that have this status, in their order.
function checks.names(verdict, status)
  local names = {}
  for _, row in ipairs(verdict.rows) do
    names[#names + 1] = row.status == status and row.name or nil
  end
  return names
end

-- Replaces the first `old` in `text`, both taken literally. Also returns the line where it starts.
function checks.replace(text, old, new)
  local first, last = text:find(old, 1, true)
  assert(first, "no such text: " .. old)
  local head = text:sub(1, first - 1)
  return head .. new .. text:sub(last + 1), 1 + select(2, head:gsub("\n", ""))
end

return checks
