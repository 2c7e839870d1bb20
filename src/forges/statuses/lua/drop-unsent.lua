-- Takes a status off those to send, unless it has been replaced meanwhile.
local hash, field, expected = key("commit-statuses", args[1]), args[2], args[3]
if redis.call("HGET", hash, field) == expected then redis.call("HDEL", hash, field) end
