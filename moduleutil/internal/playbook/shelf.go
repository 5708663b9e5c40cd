package playbook

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gantry.deploy/moduleutil/internal/placeholder"
	"gantry.deploy/moduleutil/internal/plain"
)

// placeholderKind files a record under each placeholder that it gave.
const placeholderKind = "placeholder"

// A shelf finds the records of earlier tasks of a check run by what they hold: a fact of some kind and
// name, or a placeholder.
//
// Sending each task all records would make a long run's cost grow with the square of its length. So a task
// on the controller gets a folder, and reads only those that it needs. The file "index" there has a line
// for each kind, name and step, with tabs between them, and each record is in a file named after its step.
// Any other task gets the latest records. The launcher runs it again if it has asked for others.
type shelf struct {
	folder string
	steps  map[string]map[string][]int

	mu      sync.Mutex
	records map[int]Record
	asked   map[Question]bool
}

// A Question is a look on the shelf for a kind and a name, or for the names that begin with Name.
type Question struct {
	Kind     string `json:"kind"`
	Name     string `json:"name"`
	IsPrefix bool   `json:"prefix,omitempty"`
}

func newShelf(run Run) *shelf {
	s := &shelf{folder: run.Shelf, steps: map[string]map[string][]int{}, records: map[int]Record{}, asked: map[Question]bool{}}
	for _, record := range run.Records {
		s.records[record.Step] = record
		for _, fact := range record.Facts {
			s.file(fact.Target.Kind, fact.Target.Name, record.Step)
		}
		for _, value := range record.Values {
			if placeholder.Index(value) != nil {
				s.file(placeholderKind, value, record.Step)
			}
		}
	}
	if run.Shelf == "" {
		return s
	}
	clear(s.records) // Those that were sent beside a folder lack their facts.
	index, _ := os.ReadFile(filepath.Join(run.Shelf, "index"))
	for line := range bytes.Lines(index) {
		var step int
		if parts := strings.Split(string(line), "\t"); len(parts) == 3 && json.Unmarshal([]byte(parts[2]), &step) == nil && step != run.Step {
			s.file(parts[0], parts[1], step)
		}
	}
	return s
}

func (s *shelf) file(kind, name string, step int) {
	if s.steps[kind] == nil {
		s.steps[kind] = map[string][]int{}
	}
	if !slices.Contains(s.steps[kind][name], step) {
		s.steps[kind][name] = append(s.steps[kind][name], step)
	}
}

// has reports whether any record is filed under a kind and name. A nil shelf is empty.
func (s *shelf) has(kind, name string) bool {
	if s == nil {
		return false
	}
	s.ask(Question{Kind: kind, Name: name})
	return s.steps[kind][name] != nil
}

func (s *shelf) ask(question Question) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asked[question] = true
}

// questions returns what was looked for, if the shelf may have lacked it.
func (s *shelf) questions() []Question {
	if s == nil || s.folder != "" {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.asked))
}

// names returns those of a kind that have the prefix, sorted.
func (s *shelf) names(kind, prefix string) []string {
	if s == nil {
		return nil
	}
	s.ask(Question{Kind: kind, Name: prefix, IsPrefix: true})
	names := slices.DeleteFunc(slices.Collect(maps.Keys(s.steps[kind])), func(name string) bool { return !strings.HasPrefix(name, prefix) })
	slices.Sort(names)
	return names
}

// find returns the records that are filed under a kind and name, the earliest first.
func (s *shelf) find(kind, name string) (found []Record) {
	if !s.has(kind, name) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, step := range slices.Sorted(slices.Values(s.steps[kind][name])) {
		record, isRead := s.records[step]
		if !isRead {
			data, err := os.ReadFile(filepath.Join(s.folder, fmt.Sprint(step)))
			if err != nil || plain.Unmarshal(data, &record) != nil {
				panic(fmt.Sprintf("the record of step %d cannot be read: %v", step, err)) // The launcher writes it before the index.
			}
			s.records[step] = record
		}
		found = append(found, record)
	}
	return found
}
