-- Points a cache entry at a blob. The entry goes when the blob does, rather than linger for its own time.
local entry, id, ttl = args[1], args[2], args[3]
redis.call("SET", entry, id, "PX", ttl)
if redis.call("EXISTS", key("blob", id)) == 1 then redis.call("HSET", key("blob-entries"), id, entry) end
