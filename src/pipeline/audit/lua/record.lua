-- Appends the entry that follows the first three arguments, unless its quota is spent. Those are the quota's name,
-- which may be empty, how many entries it allows, and in how many milliseconds.
local quota, most, periodMs = args[1], tonumber(args[2]), args[3]
if quota ~= "" then
  local count = redis.call("INCR", key("audit-quota", quota))
  if count == 1 then redis.call("PEXPIRE", key("audit-quota", quota), periodMs) end
  if count > most then return end
end
appendAudit(unpack(args, 4))
