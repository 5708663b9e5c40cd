package moduleutil

import (
	"context"

	"gantry.deploy/moduleutil/internal/wire"
)

// Creates tells later tasks that this one would create a resource which they may look for by its name, such as a log group.
func (f *Forecast) Creates(kind, name string) {
	target := wire.Created(kind, name)
	Store[bool]{Kind: target.Kind}.Put(f, target.Name, new(true))
}

// WouldBeCreated reports whether an earlier task of a check run, of any collection, would create the resource at the site.
func WouldBeCreated(ctx context.Context, task *Task, site Site, kind, name string) bool {
	target := wire.Created(kind, name)
	_, isPlanned, _ := Store[bool]{Kind: target.Kind}.Get(ctx, task, site, target.Name) // What cannot be told counts as missing.
	return isPlanned
}
