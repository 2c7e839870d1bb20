-- Stores a decision on an app's rollouts, unless another was stored since it was read. Gives whether it did.
-- A change has the version that was read, the ledger, the records to set and to drop, and what tells of it.
local change = cjson.decode(args[1])
local app = key("rollouts", change.app)
if (redis.call("HGET", app, "version") or "") ~= change.version then return 0 end

redis.call("HSET", app, "version", change.nextVersion, "ledger", change.ledger)
for _, record in ipairs(change.records) do
  redis.call("SET", key("rollout", record.id), record.text)
  redis.call("ZADD", key("rollout-history"), record.createdAt, record.id)
end
for _, id in ipairs(change.dropped) do
  redis.call("DEL", key("rollout", id))
  redis.call("ZREM", key("rollout-history"), id)
end
for _, event in ipairs(change.events) do appendEvent(unpack(event)) end
for _, entry in ipairs(change.audit) do appendAudit(unpack(entry)) end
for _, name in ipairs(change.totals) do redis.call("HINCRBY", key("tallies"), name, 1) end
-- Should the caller die before it has told the members, the sweeper has another do so.
redis.call("ZADD", key("rollouts-due"), "LT", now + change.graceMs, change.app)
return 1
