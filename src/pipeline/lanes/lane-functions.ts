import { blobFunctions } from "../../store/blob-scripts.ts";
import { outcomeFunctions } from "./outcome-functions.ts";

/**
 * The rules of a lane, shared by its scripts. docs/storage.md lists the keys.
 *
 * Besides what `DeployRecord` describes, a deploy's hash has fields that only these functions read:
 * `queues` (whose workers run it), `kind`, `automatic`, `writes`, `merges`, `keep` (the history's length), `running`,
 * `yields`, `cancel`, `fresh` (the next run is a new attempt) and `idle` (it changed nothing, or only repeated
 * an earlier deploy).
 */
export const laneFunctions = `${blobFunctions}
local unfinished, expiring, history = prefix .. "unfinished", prefix .. "expiring", prefix .. "history"
local function key(kind, name) return prefix .. kind .. ":" .. name end
local function get(id, field) return redis.call("HGET", key("deploy", id), field) end
local function set(id, ...) redis.call("HSET", key("deploy", id), ...) end
local function unset(id, ...) redis.call("HDEL", key("deploy", id), ...) end
${outcomeFunctions}
-- The jobs that the caller is to add: queues, stage and id for each. The sweeper adds any that it fails to.
local jobs = {}

local function setFields(id, from, to)
  for at = from, to or #args, 2 do
    if args[at + 1] == "" then unset(id, args[at]) else set(id, args[at], args[at + 1]) end
  end
end

local function announce(id)
  redis.call("HINCRBY", key("deploy", id), "version", 1)
  redis.call("PUBLISH", prefix .. "changed", id)
end

local function log(id, level, message)
  redis.call("XADD", key("deploy-log", id), "*", "line", cjson.encode({level = level, message = message}))
end

local function isFinal(id) return get(id, "finishedAt") or not get(id, "id") end

local function holdsClaim(id, claim) return get(id, "running") and get(id, "claim") == claim end

local function enqueue(id)
  redis.call("ZADD", unfinished, now, id)
  table.insert(jobs, {get(id, "queues"), get(id, "stage"), id})
end

local function start(id)
  if get(id, "writes") then redis.call("HSET", key("lane", get(id, "lane")), "active", id) end
  set(id, "startedAt", now)
  unset(id, "waitingFor")
  enqueue(id)
  announce(id)
end

local function addUpdates(id, updates)
  for repository in string.gmatch(updates or "", "[^\\n]+") do
    local known = get(id, "updates") or ""
    if not string.find("\\n" .. known, "\\n" .. repository .. "\\n", 1, true) then
      set(id, "updates", known .. repository .. "\\n")
    end
  end
end

local function erase(id)
  unpin(key("deploy-blobs", id))
  redis.call("UNLINK", key("deploy", id), key("deploy-log", id))
  redis.call("ZREM", expiring, id)
end

local function leaveHistory(lane, id)
  redis.call("ZREM", key("lane-history", lane), id)
  redis.call("ZREM", history, id)
end

-- Of the automatic deploys that changed nothing only the newest stays, and it does not count. Nor is
-- the applied deploy dropped, or the one that a rollback would restore.
local function trimHistory(lane, keep)
  local spared = redis.call("HMGET", key("lane", lane), "applied", "previous")
  local kept, sawIdle = 0, false
  for _, id in ipairs(redis.call("ZREVRANGE", key("lane-history", lane), 0, -1)) do
    local final, idle = isFinal(id), get(id, "idle")
    if final and not idle then kept = kept + 1 end
    if final and (idle and sawIdle or not idle and kept > keep) and id ~= spared[1] and id ~= spared[2] then
      leaveHistory(lane, id)
      -- Whoever follows a deploy that has only just ended can still read it.
      if idle or now - (get(id, "finishedAt") or 0) < 10000 then redis.call("ZADD", expiring, now + 60000, id) else erase(id) end
    end
    sawIdle = sawIdle or idle
  end
end

local function recordSuccess(id, lane)
  local laneKey = key("lane", lane)
  local applied, content = redis.call("HGET", laneKey, "applied"), get(id, "content")
  if applied and get(applied, "content") ~= content then redis.call("HSET", laneKey, "previous", applied) end
  if redis.call("HGET", laneKey, "rejected") == content then redis.call("HDEL", laneKey, "rejected") end
  redis.call("HDEL", laneKey, "applied", "revision", "resolvedAt", "overrides", "drift")
  if not content then return end
  redis.call("HSET", laneKey, "applied", id)
  for _, field in ipairs({"revision", "resolvedAt", "overrides"}) do
    if get(id, field) then redis.call("HSET", laneKey, field, get(id, field)) end
  end
end

-- The lane's deploys before this one, newest first.
local function earlier(id)
  local laneHistory = key("lane-history", get(id, "lane"))
  return redis.call("ZREVRANGEBYSCORE", laneHistory, "(" .. (redis.call("ZSCORE", laneHistory, id) or 0), "-inf")
end

-- One that finishes another's rollout writes nothing, yet is the only success that a rollback can go back to.
-- A lane without history has lost Redis, and finds its objects as it left them.
local function bringsNewContent(id)
  local applied = redis.call("HGET", key("lane", get(id, "lane")), "applied")
  if applied then return get(applied, "content") ~= get(id, "content") end
  return #earlier(id) > 0
end

-- Whether the same objects, or none, have come to the same end since the lane's last success.
local function repeatsEarlier(id, state)
  for _, other in ipairs(earlier(id)) do
    if not get(other, "idle") then
      if get(other, "state") == "succeeded" or get(other, "content") ~= get(id, "content") then return false end
      if get(other, "state") == state and get(other, "error") == get(id, "error") then return true end
    end
  end
end

local function conclude(id, state)
  if state == "succeeded" and get(id, "writes") and get(id, "idle") and bringsNewContent(id) then unset(id, "idle") end
  set(id, "state", state, "finishedAt", now)
  unset(id, "stage", "waitingFor", "checkpoint", "running", "yields", "fresh", "cancel", "render")
  unpin(key("deploy-work", id))
  redis.call("ZREM", unfinished, id)
  announce(id)
  reportOutcome(id, state)
  if not get(id, "writes") then return redis.call("ZADD", expiring, now + 600000, id) end

  local lane = get(id, "lane")
  if state == "succeeded" then recordSuccess(id, lane) end
  if get(id, "automatic") and (state == "failed" or state == "superseded") and repeatsEarlier(id, state) then
    set(id, "idle", 1)
  end
  if redis.call("HGET", key("lane", lane), "active") == id then
    redis.call("HDEL", key("lane", lane), "active")
    local successor = redis.call("LPOP", key("lane-queue", lane))
    if successor then start(successor) end
  else
    redis.call("LREM", key("lane-queue", lane), 1, id)
  end
  trimHistory(lane, tonumber(get(id, "keep")))
end

local function cancel(id, why)
  log(id, "warn", why)
  conclude(id, "cancelled")
end

-- Supersedes a waiting deploy that may give way, if a request is queued behind it.
local function giveWay(id)
  if not get(id, "writes") or not get(id, "yields") then return false end
  local successor = redis.call("LINDEX", key("lane-queue", get(id, "lane")), 0)
  if not successor then return false end
  addUpdates(successor, get(id, "updates"))
  set(id, "supersededBy", successor)
  log(id, "info", "Gave way to deploy " .. successor .. ".")
  conclude(id, "superseded")
  return true
end

-- A check that overlapped a deploy has seen that deploy's changes, and not drift.
local function recordDrift(lane, finding)
  local applied, active = unpack(redis.call("HMGET", key("lane", lane), "applied", "active"))
  if applied == finding.basedOn and not active then redis.call("HSET", key("lane", lane), "drift", finding.report) end
end

local function indexPlaceholders(lane, repositories)
  local known = key("lane-placeholders", lane)
  for _, repository in ipairs(redis.call("SMEMBERS", known)) do
    redis.call("SREM", key("placeholder-lanes", repository), lane)
  end
  redis.call("DEL", known)
  for _, repository in ipairs(repositories) do
    redis.call("SADD", known, repository)
    redis.call("SADD", key("placeholder-lanes", repository), lane)
  end
end

local function markSuspension(lane, mark)
  local known = redis.call("HGET", key("lane", lane), "suspension")
  if not known or cjson.decode(known).at <= cjson.decode(mark).at then
    redis.call("HSET", key("lane", lane), "suspension", mark)
  end
end
`;
