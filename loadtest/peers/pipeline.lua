-- Sends requests in batches of args[1], each a POST of the JSON in args[2] if that is given.
-- Ends wrk's output with its totals as JSON.
local batch

function init(args)
  if args[2] then
    wrk.method, wrk.body, wrk.headers["Content-Type"] = "POST", args[2], "application/json"
  end
  batch = string.rep(wrk.format(), tonumber(args[1]))
end

function request()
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
