local function fieldsOf(hash, names)
  local fields = {}
  for at, value in ipairs(redis.call("HMGET", hash, unpack(names))) do fields[names[at]] = value or nil end
  return fields
end

-- A lane as JSON, with the heads of the deploys that are next to run, of its latest, and of `ids`.
local function snapshotOf(lane, ids, withHistory)
  local fields, history = fieldsOf(key("lane", lane), laneFields), key("lane-history", lane)
  local queue = key("lane-queue", lane)
  local heads, stamped = {}, {}

  local function read(id, position)
    if not id or heads[id] then return end
    local head = fieldsOf(key("deploy", id), headFields)
    if head.id then
      head.position = position or redis.call("ZSCORE", history, id) or nil
      if not head.finishedAt and redis.call("HEXISTS", key("deploy", id), "checkpoint") == 1 then head.checkpoint = "1" end
      heads[id] = head
    end
    if not position and not head.finishedAt then table.insert(stamped, id) end
  end

  for _, id in ipairs(ids) do read(id) end
  read(fields.active)
  read(fields.latest)
  read(redis.call("LINDEX", queue, 0))
  for _, aside in ipairs(cjson.decode(fields.aside or "[]")) do read(aside.id) end
  if withHistory then
    local members = redis.call("ZRANGE", history, 0, -1, "WITHSCORES")
    for at = 1, #members, 2 do read(members[at], members[at + 1]) end
  end
  return cjson.encode({
    name = lane, now = now, fields = fields, queue = redis.call("LRANGE", queue, 0, -1), heads = heads,
    freezes = redis.call("HVALS", key("freezes")), stamped = stamped, stamp = stampOf(lane, stamped),
  })
end
