// reviver.js SECONDS: compiled JavaScript that calls into the engine's C++, which calls it back.
// Prints the path of its perf map.
function reviver(key, value) {
  let mixed = 1;
  for (let i = 0; i < 3000; i++) mixed = (mixed * 31 + i) % 1000003;
  return mixed < 0 ? null : value;
}

function parse(text) {
  return JSON.parse(text, reviver);
}

function work(seconds) {
  const text = JSON.stringify(Array.from({ length: 200 }, (_, i) => (i * 7919) % 1009));
  while (process.cpuUsage().user < seconds * 1e6) parse(text).sort((a, b) => a - b);
}

console.log(`/tmp/perf-${process.pid}.map`);
work(Number(process.argv[2]));
