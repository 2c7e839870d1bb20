import { tallyFunctions } from "../../store/tallies.ts";

/** The upper bounds of the histogram of a stage's working time. */
export const durationBoundsMs = [
  10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000, 300_000,
];

export const maxOutboxEntries = 10_000;
/** An outcome that has not been announced by then is no longer news. */
export const maxOutcomeAgeMs = 86_400_000;

/** What the outbox keeps of a deploy, since the history may drop it first. */
const announcedFields = [
  "format",
  "id",
  "terms",
  "state",
  "createdAt",
  "finishedAt",
  "revision",
  "error",
  "supersededBy",
];

/** How the lane's scripts make outcomes known: as tallies, and in the outbox that notifications are sent from. */
export const outcomeFunctions = `${tallyFunctions}
local function countAttempt(stage, result, ms)
  tally(stage .. ":" .. result, 1)
  if result ~= "succeeded" then return end
  tally(stage .. ":ms", ms)
  for _, bound in ipairs({${durationBoundsMs.join(", ")}}) do
    if ms <= bound then return addToTotal(stage .. ":within:" .. bound, 1) end
  end
end

-- A poll meets the same fault again and again, and only the first time is news.
local function repeatsFailure(id, state)
  local laneKey = key("lane", get(id, "lane"))
  if state == "succeeded" then redis.call("HDEL", laneKey, "failure") end
  if state ~= "failed" then return false end
  local failure = redis.sha1hex((get(id, "revision") or "") .. (get(id, "error") or ""))
  local known = redis.call("HGET", laneKey, "failure")
  redis.call("HSET", laneKey, "failure", failure)
  return failure == known and get(id, "automatic")
end

local function reportOutcome(id, state)
  -- A lane that refuses an automatic deploy does as it was told, and should set off no alert.
  if state == "failed" and get(id, "idle") then return end
  addToTotal("deploys:" .. (get(id, "kind") or "deploy") .. ":" .. state, 1)
  if not get(id, "writes") or repeatsFailure(id, state) or get(id, "idle") then return end

  local outbox, fields = key("queues", get(id, "queues") .. ":outbox"), {}
  for _, name in ipairs({"${announcedFields.join('", "')}"}) do
    local value = get(id, name)
    if value then
      table.insert(fields, name)
      table.insert(fields, value)
    end
  end
  redis.call("XADD", outbox, "MAXLEN", "~", ${maxOutboxEntries}, "*", unpack(fields))
  redis.call("PEXPIRE", outbox, ${maxOutcomeAgeMs})
end
`;
