// Package released holds moduleutil to the API of each release: this file stops compiling when a
// part of it goes or changes its type. Add to it for a new release, and take nothing out.
package released

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	m "gantry.deploy/moduleutil"
)

// is compiles only if its argument is a T.
func is[T any](T) {}

type detailed struct{ error }

func (detailed) ResultKeys() map[string]any { return nil }

var _ = func(task *m.Task, partial m.Partial[int], either m.TextOr[int]) {
	is[func(...m.Module)](m.Main)
	is[func(m.Info, func(context.Context, *m.Task, int) (bool, error)) m.Module](m.Define[int, bool])
	is[func(*m.Task, map[string]any) (int, error)](m.Parse[int])
	is[func(func(any) (int, error), func(int) any)](m.RegisterHook[int])
	is[func(...error)](m.RegisterUnion[error])
	is[func(any, func(string) string) any](m.Encode)
	is[func(string, any, any) []m.Field](m.Compare)
	is[func([]byte, []byte) string](m.SlowHash)
	is[func(any) (bool, error)](m.ToBool)
	is[func(any) (string, error)](m.ToString)
	is[func(string) string](m.CamelCase)
	is[func(string) string](m.SnakeCase)
	is[func(string) string](m.ExpandPath)
	is[m.DetailedError](detailed{})

	is[m.Info](m.Module{}.Info)
	is[m.Info](m.Info{Name: "", Aliases: []string{}, Group: "", Summary: "", Description: []string{}, ReadOnly: true})
	is[m.Description](m.Description{Info: m.Info{}, Options: []m.Key{}, Returns: []m.Key{}})
	is[m.Key](m.Key{
		Name: "", Source: "", Type: "", Elements: "", Default: any(nil), Aliases: []string{}, Choices: []string{},
		Env: []string{}, RequiredIf: []string{}, Requires: []string{}, Excludes: []string{}, Flags: []string{},
		Deprecated: "", Keys: []m.Key{},
	})

	is[m.Plan](m.Plan{Target: any(nil), Content: any(nil), Live: any(nil), Settings: []m.Field{}, Changes: []m.Change{}})
	is[func() bool](m.Plan{}.Empty)
	is[m.Change](m.Change{Action: m.Add, Kind: "", Name: "", Conditional: true, Fields: []m.Field{}})
	is[m.Field](m.Field{Path: "", Before: any(nil), After: any(nil)})

	is[*m.Task](&m.Task{Module: "", CheckMode: true, Diff: true, NoLog: true, Verbosity: 0})
	is[func() bool](task.Changed)
	is[func()](task.MarkChanged)
	is[func() bool](task.Guarded)
	is[func(m.Plan) (bool, error)](task.Review)
	is[func(m.Plan) error](task.Vet)
	is[func(m.Plan) error](task.Show)
	is[func(...string)](task.Secret)
	is[func(...string)](task.Conceal)
	is[func(string) string](task.Mask)
	is[func(string, any)](task.Return)
	is[func(string, ...any)](task.Warnf)
	is[func(string, ...any)](task.Deprecatef)
	is[func(string, ...any)](task.Progressf)

	is[int](partial.Value)
	is[func() bool](partial.IsSet)
	is[func() bool](partial.IsEmpty)
	is[func(...string) bool](partial.Has)
	is[func(*int) *int](partial.Over)
	is[string](either.Text)
	is[*int](either.Value)
}

// These came with 0.2.0.
var _ = func(task *m.Task) {
	_ = []any{m.KnownAfterApply, m.Bookkeeping{Value: 1}, m.Target{Account: "", Region: "", Cluster: "", Namespace: "", Kind: "", Name: ""}}
	is[any](m.Plan{}.Files)
	is[bool](m.Plan{}.Retry)
	is[bool](m.Plan{}.Deferred)
	is[func(context.Context) error](m.CheckWrite)
	is[func(context.Context) context.Context](m.Scratch)
	is[func(any) bool](m.HasPlaceholder)
	is[func(string, string) []string](m.Split)

	is[func(context.Context, m.Plan, func(context.Context) error) (bool, error)](task.Apply)
	is[func([]m.Change) error](task.CheckDeny)
	is[func(string) string](task.Printable)
	is[func(string) string](task.Unknown)
	is[func(string, string)](task.Produce)
	is[func() bool](task.ShowsUnknowns)
	is[func(any) bool](task.HoldsUnknown)
	is[func(string, func(string) string) string](task.ReplaceUnknowns)
	is[func(string, any)](task.Remember)
	is[func(string, any) bool](task.Recall)
	is[func(string) []string](task.Remembered)
	is[func(string, string)](task.RememberSecret)
	is[func(string) (string, bool)](task.RecallSecret)
}

func TestValuesThatGetStoredStayTheSame(t *testing.T) {
	assert.Equal(t, "********", m.Masked)
	assert.Equal(t, []m.Action{"replace", "remove", "unknown", "modify", "add", "import"},
		[]m.Action{m.Replace, m.Remove, m.Unknown, m.Modify, m.Add, m.Import})
	assert.Subset(t, m.Action("").Values(), []m.Action{m.Replace, m.Remove, m.Unknown, m.Modify, m.Add, m.Import})
	assert.Equal(t, "ce3c8dd810f734ef3fe08c9dba21befe7d144f6429bddca5d4d7dc9052cb7d3e", m.SlowHash([]byte("data"), []byte("salt")))
}
