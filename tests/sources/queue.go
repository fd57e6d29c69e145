package main

type Queue struct{ items []int }

type Box[T any] struct{ value T }

var total int

func check(queue *Queue, index int) int {
	return queue.items[index] // CHECK
}

func (queue *Queue) peek(index int) int {
	return check(queue, index) + 1 // PEEK
}

//go:noinline
func (queue *Queue) Push(item int) { // PUSH
	total += queue.peek(item) // CALL
	queue.items = append(queue.items, item)
}

//go:noinline
func (box *Box[T]) Get() T { return box.value } // GET

//go:noinline
func Twice[T int | float64](value T) T { return value + value } // TWICE

func main() {
	queue := &Queue{items: []int{1}}
	box := &Box[int]{Twice(int(Twice(1.5)))}
	queue.Push(box.Get()) // MAIN
}
