-- Replaces a lane's ledger, unless another process has since it was read. Empty text stands for no ledger.
-- After the fixed arguments come the statuses to send, as names and values in turn.
-- Gives the names of all the hash's fields, or nothing if the ledger was not as expected.
local hash, expected, ledger, ttl = key("commit-statuses", args[1]), args[2], args[3], args[4]
if (redis.call("HGET", hash, "ledger") or "") ~= expected then return end
for index = 5, #args, 2 do redis.call("HSET", hash, args[index], args[index + 1]) end
if ledger == "" then redis.call("HDEL", hash, "ledger") else redis.call("HSET", hash, "ledger", ledger) end
redis.call("PEXPIRE", hash, ttl)
return redis.call("HKEYS", hash)
