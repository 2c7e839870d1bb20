-- A digest of all that a decision on a lane rests on. It digests the values themselves, and not a counter
-- alone, because a claim and a process of an earlier release change them without counting.
local function stampOf(lane, ids)
  local function seen(...) return cjson.encode(redis.call("HMGET", ...)) end
  local parts = {
    seen(key("lane", lane), "version", "active", "latest", "applied", "suspension"),
    redis.call("LLEN", key("lane-queue", lane)),
    table.concat(redis.call("HKEYS", key("freezes"))),
  }
  for _, id in ipairs(ids) do
    table.insert(parts, seen(key("deploy", id), "state", "stage", "claim", "running", "cancel", "requestedAt"))
  end
  return redis.sha1hex(table.concat(parts))
end
