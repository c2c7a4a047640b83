-- Sends requests in batches of args[1], each a POST of the JSON in args[3] if that is given.
-- If args[2] is not 0, it sends them singly, with a random number below that at the end of the path.
-- Ends wrk's output with its totals as JSON.
local batch, keys, head, tail
local threads = 0

function setup(thread)
  threads = threads + 1
  thread:set("seed", threads)
end

function init(args)
  if args[3] then
    wrk.method, wrk.body, wrk.headers["Content-Type"] = "POST", args[3], "application/json"
  end
  batch, keys = string.rep(wrk.format(), tonumber(args[1])), tonumber(args[2])
  head, tail = wrk.format():match("^(%S+ %S+)(.*)$")
  math.randomseed(seed)
end

function request()
  if keys > 0 then
    return head .. math.random(0, keys - 1) .. tail
  end
  return batch
end

function done(summary, latency)
  local e = summary.errors
  io.write(string.format(
    '\n{"requests":%d,"microseconds":%d,"p50":%d,"p99":%d,"max":%d,' ..
    '"errors":{"connect":%d,"read":%d,"write":%d,"status":%d,"timeout":%d}}\n',
    summary.requests, summary.duration, latency:percentile(50), latency:percentile(99), latency.max,
    e.connect, e.read, e.write, e.status, e.timeout))
end
