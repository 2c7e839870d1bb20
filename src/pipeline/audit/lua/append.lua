-- Appends an entry, and lists it under the same id in the index of its scope and in that of its author.
-- An index's key has the digest of its name, which can be as long as a freeze's patterns.
local function appendAudit(text, scope, author)
  local id = redis.call("XADD", key("audit"), "*", "entry", text, "scope", scope, "author", author)
  for _, index in ipairs({scope, author}) do
    redis.call("XADD", key("audit-index", redis.sha1hex(index)), id, "", "")
    redis.call("HINCRBY", key("audit-indexes"), index, 1)
  end
end
