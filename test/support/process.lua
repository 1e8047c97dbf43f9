-- Runs a command under a time limit, and captures what it printed and how it ended.
local files = require "support.files"
local paths = require "support.paths"

local process = {}
local DEFAULT_TIMEOUT = 120
local captures

function process.quote(word)
  return "'" .. tostring(word):gsub("'", [['\'']]) .. "'"
end

local function shell_words(command)
  if type(command) == "string" then
    command = { "bash", "-o", "pipefail", "-c", command }
  end
  local words = {}
  for i, word in ipairs(command) do
    words[i] = process.quote(word)
  end
  return table.concat(words, " ")
end

local function environment(variables)
  local unset, set = {}, {}
  for name, value in pairs(variables or {}) do
    if value then
      set[#set + 1] = process.quote(name .. "=" .. value)
    else
      unset[#unset + 1] = "-u " .. name
    end
  end
  return table.concat(unset, " ") .. " " .. table.concat(set, " ")
end

local function describe(result)
  return ("%s\nstatus %d\nstdout: %s\nstderr: %s"):format(
    result.command, result.status, result.stdout:sub(-2000), result.stderr:sub(1, 6000))
end

-- `command` is a list of words, or a string for bash.
-- `options`: cwd, stdin (text), env ({NAME = value, or false to unset it}), timeout (seconds).
-- Returns {status, stdout, stderr}; death by signal N is status 128 + N. A time-out or a
-- sanitizer's report fails the test, whatever status it expects.
function process.run(command, options)
  options = options or {}
  captures = captures or files.tempdir()
  local stdin = options.stdin and files.write(captures .. "/stdin", options.stdin) or "/dev/null"
  local stdout, stderr = captures .. "/stdout", captures .. "/stderr"
  local timeout, started = options.timeout or DEFAULT_TIMEOUT, os.time()
  local result = { command = shell_words(command) }
  local status = os.execute(("cd %s && exec timeout -k 5 %s env %s %s <%s >%s 2>%s"):format(
    process.quote(options.cwd or paths.root), timeout, environment(options.env), result.command,
    process.quote(stdin), process.quote(stdout), process.quote(stderr)))
  result.status = status % 128 == 0 and status / 256 or 128 + status % 128
  result.stdout, result.stderr = files.read(stdout), files.read(stderr)
  -- A daemon may still hold these; the next command gets files of its own.
  os.remove(stdout)
  os.remove(stderr)
  if (result.status == 124 or result.status == 137) and os.time() - started >= timeout then
    error("timed out: " .. describe(result), 2)
  end
  if result.stderr:find("ERROR: %a+Sanitizer") or result.stderr:find(":%d+: runtime error: ") then
    error("a sanitizer reported: " .. describe(result), 2)
  end
  return result
end

-- The same, for a command that must succeed.
function process.ok(command, options)
  local result = process.run(command, options)
  if result.status ~= 0 then
    error("failed: " .. describe(result), 2)
  end
  return result
end

return process
