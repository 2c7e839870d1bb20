-- Starts a run of a stage, and ends any other run's right to write.
-- Gives the deploy's fields, its checkpoint and its lane, or nothing if the job is stale.
local id, stage = args[1], args[2]
local deploy = key("deploy", id)
local known = fieldsOf(deploy, {"lane", "stage", "state", "startedAt", "running", "fresh", "stages", "writes"})
if known.stage ~= stage or not known.startedAt then return end

if known.running then
  redis.call("HINCRBY", deploy, "crashes", 1)
  tally(stage .. ":crashed", 1)
  local message = "The worker that ran " .. stage .. " stopped answering. Another takes over."
  redis.call("XADD", key("deploy-log", id), "*", "line", cjson.encode({level = "warn", message = message}))
end
redis.call("HINCRBY", deploy, "claim", 1)
redis.call("HSET", deploy, "running", 1)
redis.call("ZADD", key("unfinished"), now, id)

-- A readiness check is not a new attempt, so there the state stays `waiting`.
if known.running or known.fresh then
  local stages = cjson.decode(known.stages or "{}")
  stages[stage] = stages[stage] or {attempts = 0, startedAt = now}
  stages[stage].attempts = stages[stage].attempts + 1
  redis.call("HSET", deploy, "stages", cjson.encode(stages), "state", "running")
  redis.call("HDEL", deploy, "fresh", "waitingFor")
  redis.call("HINCRBY", deploy, "version", 1)
  redis.call("PUBLISH", key("changed"), id)
  if known.writes and known.state ~= "running" then appendEvent("lane", known.lane, "deploy", id, "state", "running") end
end
return {
  redis.call("HMGET", deploy, unpack(recordFields)),
  redis.call("HGET", deploy, "checkpoint"),
  snapshotOf(known.lane, {id}, false),
}
