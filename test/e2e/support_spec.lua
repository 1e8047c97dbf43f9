local t = require "support"

describe("the process helper #once", function()
  it("captures both outputs and the status", function()
    local result = t.run("cat; echo $WORD >&2; exit 3", { stdin = "in", env = { WORD = "it's" } })
    assert.same({ 3, "in", "it's\n" }, { result.status, result.stdout, result.stderr })
  end)

  it("reports a signal as a shell does", function()
    assert.equal(128 + 15, t.run("kill -TERM $$").status)
  end)

  it("fails the test when the command hangs", function()
    assert.error_matches(function() t.run({ "sleep", "30" }, { timeout = 1 }) end, "timed out")
  end)

  it("fails the test when a sanitizer reports, whatever the status", function()
    assert.error_matches(function() t.run("echo 'a.c:1:2: runtime error: x' >&2") end, "sanitizer")
  end)
end)
