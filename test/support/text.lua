-- Assertions on what a command printed.
local text = {}

function text.assert_has(whole, part)
  if not whole:find(part, 1, true) then
    error(("there is no %q in:\n%s"):format(part, whole), 2)
  end
end

function text.assert_lacks(whole, part)
  if whole:find(part, 1, true) then
    error(("there is %q in:\n%s"):format(part, whole), 2)
  end
end

-- The finding with that id in a JSON report, or nil.
function text.finding(report, id)
  for _, finding in ipairs(report.findings) do
    if finding.id == id then return finding.text end
  end
end

return text
