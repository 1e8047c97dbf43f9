-- `local t = require "support"` gives a spec the helpers of these modules under one name.
local support = {}
for _, module in ipairs { "paths", "files", "process", "recording", "text" } do
  for name, value in pairs(require("support." .. module)) do
    support[name] = value
  end
end
return support
