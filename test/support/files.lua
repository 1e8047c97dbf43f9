-- Temporary folders and whole files. test/run removes the folders, unless KEEP=1.
local dir = require "pl.dir"
local path = require "pl.path"

local files = {}
local scratch
local folders = 0

function files.read(name)
  local file = assert(io.open(name, "rb"))
  local contents = file:read("*a")
  file:close()
  return contents
end

-- Makes the folders on the way too. Returns the name.
function files.write(name, contents)
  assert(dir.makepath(path.dirname(path.abspath(name))))
  local file = assert(io.open(name, "wb"))
  assert(file:write(contents))
  assert(file:close())
  return name
end

function files.exists(name)
  return path.exists(name) and true or false
end

-- A new folder, filled from {["relative/name"] = contents} if that is given.
function files.tempdir(contents)
  if not scratch then
    local mktemp = assert(io.popen('d=$(mktemp -d -t XXXXXX) && chmod 755 "$d" && echo "$d"'))
    scratch = assert(mktemp:read("*l"))
    mktemp:close()
  end
  folders = folders + 1
  local folder = scratch .. "/" .. folders
  assert(path.mkdir(folder))
  for name, text in pairs(contents or {}) do
    files.write(folder .. "/" .. name, text)
  end
  return folder
end

return files
