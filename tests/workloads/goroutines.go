// goroutines SECONDS: two goroutines compute in a leaf that keeps no frame, read the clock and make
// garbage, until the process has used that much CPU time.
package main

import (
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"
)

var kept [2][]*[16]int

//go:noinline
func leaf(mixed uint64) uint64 {
	for i := 0; i < 500000; i++ {
		mixed = mixed*6364136223846793005 + 1
	}
	return mixed
}

//go:noinline
func compute() uint64 {
	return leaf(1) + 1
}

//go:noinline
func allocate(index int) {
	kept[index] = nil
	for i := 0; i < 3000; i++ {
		kept[index] = append(kept[index], &[16]int{time.Now().Nanosecond()})
	}
}

func usedSeconds() float64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

//go:noinline
func work(index int, seconds float64) {
	for usedSeconds() < seconds {
		compute()
		allocate(index)
	}
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	var running sync.WaitGroup
	for index := range kept {
		running.Add(1)
		go func(index int) {
			defer running.Done()
			work(index, seconds)
		}(index)
	}
	running.Wait()
}
