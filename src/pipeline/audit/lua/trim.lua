-- Drops up to args[2] entries that are older than args[1] ms, from the log and its indexes.
local old = redis.call("XRANGE", key("audit"), "-", math.max(0, now - args[1]), "COUNT", args[2])
for _, entry in ipairs(old) do
  local id, fields = entry[1], entry[2]
  for _, index in ipairs({fields[4], fields[6]}) do
    if redis.call("HINCRBY", key("audit-indexes"), index, -1) > 0 then
      redis.call("XDEL", key("audit-index", redis.sha1hex(index)), id)
    else
      redis.call("HDEL", key("audit-indexes"), index)
      redis.call("DEL", key("audit-index", redis.sha1hex(index)))
    end
  end
  redis.call("XDEL", key("audit"), id)
end
