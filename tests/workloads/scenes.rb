# Plays the scenes that it is given, each for so many seconds of CPU time.
#
#     scenes.rb SECONDS SCENE...
require "monitor"

SECONDS = ARGV.shift.to_f
$stdout.sync = true

def cpu_s
  Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
end

def spin
  total = number = 0
  total += (number += 1) * number while number < 20_000
end

def repeat
  deadline = cpu_s + SECONDS
  yield while cpu_s < deadline
end

def plain
  repeat { spin }
end

def left
  plain
end

def right
  plain
end

def threads
  [Thread.new { left }, Thread.new { right }].each(&:join)
end

def fibers
  one = Fiber.new { Fiber.yield(spin) while true }
  repeat { one.resume }
end

def forks
  Process.wait(fork { left })
end

def größe
  plain
end

def descend(depth)
  depth > 0 ? descend(depth - 1) : plain
end

def deep
  descend(900)
end

def inner
  call_back { plain }
end

def callback
  call_back { inner }
end

def garbage
  kept = Array.new(100_000) { [] }
  repeat { GC.start }
end

# Lines far into a method have entries of another kind in its table.
def long_method
  eval("def long\n" + "x = [1].first\n" * 400 + "spin\n" + "x = [1].first\n" * 20 + "spin\nend", nil, "long.rb")
  repeat { long }
end

def replaced
  deadline = cpu_s + SECONDS
  count = 0
  while cpu_s < deadline
    name = "made#{(count += 1) % 2}"
    eval("def #{name}; spin; end", nil, "#{name}.rb")
    send(name)
    Object.send(:remove_method, name)
    GC.start if count % 5 == 0
  end
end

def forever
  puts "ready"
  spin while true
end

def hog
  plain
end

def wait_for_reply(pipe)
  pipe.read(1)
end

def gvl
  reader, writer = IO.pipe
  writer.write("x" * 1000)
  busy = Thread.new { hog }
  (wait_for_reply(reader); sleep 0.001) while busy.alive?
end

def holding
  busy = Thread.new { 20.times { block_holding } }
  sleep 0.001 while busy.alive?
end

def take_mutex(mutex)
  mutex.synchronize {}
end

def take_monitor(monitor)
  monitor.synchronize {}
end

def pop_queue(queue)
  queue.pop
end

def await_condition(mutex, condition)
  mutex.synchronize { condition.wait(mutex) }
end

def nap
  sleep 1
end

def join_thread(thread)
  thread.join
end

def waits
  mutex, monitor, queue = Mutex.new.lock, Monitor.new.tap(&:enter), Queue.new
  Thread.new { take_mutex(mutex) }
  Thread.new { take_monitor(monitor) }
  Thread.new { pop_queue(queue) }
  Thread.new { await_condition(Mutex.new, ConditionVariable.new) }
  join_thread(Thread.new { nap })
end

sleep 0.1 # On a busy machine, the profiler needs a moment to find the interpreter.
send(ARGV.shift) until ARGV.empty?
