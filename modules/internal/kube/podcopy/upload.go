package podcopy

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/danger"
	"gantry.deploy/modules/internal/kube/pods"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// An upload is the [moduleutil.Resource] of a copy to a pod.
type upload struct{ copier }

// A comparison is the state of an upload.
type comparison struct {
	view
	source source
	// destination is the absolute path that the source's root goes to, and newParents holds the folders above it that are
	// missing, the outermost first.
	destination string
	newParents  []string
	// differences holds the source's files that the container does not have as they are.
	differences []difference
}

// A difference is one file of the source, and what is at its path in the container.
type difference struct {
	// name is the path below the source, and path the absolute one in the container.
	name, path    string
	before, after file
}

func (u upload) keepsModes() bool { return u.Content == nil && !u.NoPreserve }

func (u upload) Read(ctx context.Context) (found comparison, err error) {
	if u.Content != nil {
		found.source = sourceOfText(u.client.Task(), u.RemotePath, *u.Content)
	} else {
		found.source, err = readSource(u.client.Task(), u.LocalPath)
	}
	if err != nil {
		return found, err
	}
	found.view, err = u.look(ctx, func(c container) (string, error) {
		err := u.compare(ctx, c, &found)
		return found.destination, err
	})
	switch {
	case found.isBlind:
		found.differences = nil
		for _, name := range found.source.names() {
			found.differences = append(found.differences, difference{name: name, after: found.source.files[name]})
		}
	case found.obstacle != nil:
		found.differences = nil
	}
	return found, err
}

// compare chooses the destination, and finds what differs there.
func (u upload) compare(ctx context.Context, c container, found *comparison) error {
	named, err := c.list(ctx, u.RemotePath)
	if err != nil {
		return err
	}
	found.destination = named[0].path
	if named[0].kind == folder && u.Content != nil {
		return fmt.Errorf("%s is a folder in the pod, and content needs the path of a file", u.RemotePath)
	}
	if named[0].kind == folder && !standsForContent(u.LocalPath) {
		// An earlier run may have made the folder as its copy, and a second one inside that is never meant.
		err := u.compareAt(ctx, c, found)
		if err == nil && found.differences == nil && len(found.source.files) > 1 {
			return nil
		}
		found.destination = path.Join(found.destination, filepath.Base(u.LocalPath))
	}
	if err := u.compareAt(ctx, c, found); err != nil {
		return err
	}
	return readEarlier(ctx, c, found.differences)
}

// standsForContent reports whether the path of a folder means what is in it, as dist/ does.
func standsForContent(source string) bool {
	return slices.Contains([]string{"", ".", ".."}, source[strings.LastIndex(source, "/")+1:])
}

func (u upload) compareAt(ctx context.Context, c container, found *comparison) error {
	names, paths := found.source.names(), parentsOf(found.destination)
	parents := len(paths)
	for _, name := range names {
		paths = append(paths, path.Join(found.destination, name))
	}
	live, err := c.list(ctx, paths...)
	if err != nil {
		return err
	}
	byPath := map[string]file{}
	found.newParents, found.differences = nil, nil
	for i, now := range live {
		byPath[now.path] = now.file
		if i < parents {
			if !now.exists() {
				found.newParents = append(found.newParents, now.path)
			}
			continue
		}
		d := difference{name: names[i-parents], path: now.path, before: now.file, after: found.source.files[names[i-parents]]}
		if !d.after.isMetBy(d.before) || u.changesMode(d) {
			found.differences = append(found.differences, d)
			err = cmp.Or(err, d.check(byPath))
		}
	}
	return err
}

// parentsOf returns the folders above an absolute path, the outermost first.
func parentsOf(inner string) []string {
	if inner == "/" {
		return nil
	}
	return append(parentsOf(path.Dir(inner)), path.Dir(inner))
}

func (u upload) changesMode(d difference) bool {
	return u.keepsModes() && d.after.kind == regular && (d.after.isPlanned || d.after.mode != d.before.mode)
}

// check returns an error if tar would fail to write the file. live holds the folders above it.
func (d difference) check(live map[string]file) error {
	if d.before.kind == special || d.before.exists() && (d.before.kind == folder && d.before.link == "") != (d.after.kind == folder) {
		return fmt.Errorf("%s in the pod is of another type than its source, and a copy removes nothing", d.path)
	}
	for _, parent := range slices.Backward(parentsOf(d.path)) {
		switch found := live[parent]; {
		case found.isWritable:
			return nil
		case found.exists():
			return fmt.Errorf("%s cannot be written, since %s is no folder that the container's user may write to", d.path, parent)
		}
	}
	return nil
}

// readEarlier fetches the files that are to be overwritten, as far as they are small enough to keep.
func readEarlier(ctx context.Context, c container, differences []difference) error {
	var wanted []*difference
	var kept int64
	for i, d := range differences {
		if d.before.kind != regular || d.before.link != "" {
			continue
		}
		differences[i].before.isGuessable = true
		if d.before.sum != "" && d.before.size <= largestKept && kept+d.before.size <= mostKept {
			wanted, kept = append(wanted, &differences[i]), kept+d.before.size
		}
	}
	return parallel.Each(ctx, atOnce, wanted, func(ctx context.Context, d *difference) error {
		var content pods.Output
		if err := c.read(ctx, d.path, &content); err != nil {
			return err
		}
		read, err := examine(c.connection.Task(), d.path, strings.NewReader(content.String()))
		d.before.content, d.before.sum, d.before.size, d.before.isGuessable = read.content, read.sum, read.size, read.isGuessable
		return err
	})
}

func (u upload) Plan(found comparison) (moduleutil.Plan, struct{}, error) {
	change := moduleutil.Change{Kind: "Files", Name: u.RemotePath, IsReversible: true}
	dangers := []moduleutil.Danger{{Risk: moduleutil.Unverified, Rank: 2, Reason: "the pod gets files that are not in its image, and a restart may drop them"}}
	for _, d := range found.differences {
		change.Fields = append(change.Fields, u.fieldsOf(d, found.isBlind)...)
	}
	if found.source.hasUnknowns && found.obstacle == nil {
		change.Fields = append(change.Fields, moduleutil.Field{Path: "copy", After: moduleutil.KnownAfterApply})
		dangers = append(dangers, moduleutil.Danger{Risk: moduleutil.Unverified, Reason: "what it copies cannot be told before the apply"})
	}
	if slices.ContainsFunc(found.differences, difference.losesContent) {
		change.Stays = "a file that it overwrites is too large to keep or cannot be read, so that does not come back"
		dangers = append(dangers, moduleutil.Danger{Risk: moduleutil.Data, Rank: danger.RankPossibleLoss, Reason: "a file is overwritten for good"})
	}
	if len(change.Fields) > 0 {
		change.Fields = append(u.ends(found), change.Fields...)
	}
	plan := u.planOf(found.view, change, dangers...)
	if u.client.Task().IsUnderPlan() {
		plan.Origin = u.originOf(found)
	}
	return plan, struct{}{}, nil
}

// ends returns the fields that say what is copied where.
func (u upload) ends(found comparison) []moduleutil.Field {
	fields := []moduleutil.Field{{Path: "destination", After: found.destination}}
	if found.isBlind || moduleutil.HasPlaceholder(filepath.Base(u.LocalPath)) {
		fields[0].After = moduleutil.KnownAfterApply
	}
	if u.Content != nil {
		return fields
	}
	return append(fields, moduleutil.Field{Path: "source", After: portable(u.LocalPath, filepath.Base)})
}

// fieldsOf names a file by its path below the source, since a check may not know the destination.
func (u upload) fieldsOf(d difference, isBlind bool) (fields []moduleutil.Field) {
	prefix := "copy"
	if d.name != "." {
		prefix = fmt.Sprintf("copy[%q]", d.name)
	}
	content := moduleutil.Field{Path: prefix + ".content", Before: d.before.shown(), After: d.after.shown()}
	if namesCredential(d.name) || d.name == "." && (namesCredential(u.RemotePath) || u.Content == nil && namesCredential(u.LocalPath)) {
		content = content.Hidden()
	} else if d.replacesSecret() && content.Before != nil {
		content.Before = moduleutil.Sensitive{Value: content.Before}
	}
	mode := moduleutil.Field{Path: prefix + ".mode", After: fmt.Sprintf("%04o", d.after.mode)}
	if d.before.kind == regular {
		mode.Before = fmt.Sprintf("%04o", d.before.mode)
	}
	if d.after.isPlanned {
		mode.After = moduleutil.KnownAfterApply
	}
	if isBlind {
		content.Before, mode.Before = moduleutil.KnownAfterApply, moduleutil.KnownAfterApply
	}
	if !d.after.isMetBy(d.before) {
		fields = append(fields, content)
	}
	if u.changesMode(d) {
		fields = append(fields, mode)
	}
	return fields
}

// replacesSecret reports whether the earlier file may hold a secret that nothing marks, since its successor has one.
func (d difference) replacesSecret() bool {
	return d.after.isGuessable || d.after.isText() && moduleutil.HasPlaceholder(string(d.after.content))
}

func (d difference) losesContent() bool {
	return d.before.kind == regular && d.before.link == "" && d.before.content == nil
}

func (u upload) Write(ctx context.Context, found comparison, _ struct{}) (comparison, error) {
	if found.obstacle != nil {
		return found, found.obstacle
	}
	files, flags := make([]listed, len(found.differences)), []string{"-p"}
	for i, d := range found.differences {
		files[i] = listed{d.path, d.after}
	}
	switch before := found.differences[0].before; {
	case u.Content != nil && before.kind == regular:
		files[0].mode, files[0].uid, files[0].gid = before.mode, before.uid, before.gid
	case u.Content != nil:
		files[0].mode, flags = 0o600, []string{"--no-same-owner"}
	case u.NoPreserve:
		flags = []string{"--no-same-owner", "--no-same-permissions"}
	}
	u.client.Task().MarkChanged()
	return found, found.container.write(ctx, files, flags...)
}

func (u upload) Predict(forecast *moduleutil.Forecast, found comparison, _ struct{}) comparison {
	pods.PredictWrite(forecast, u.Namespace, cmp.Or(found.destination, u.RemotePath))
	return found
}

func (upload) Outputs(comparison) map[string]string { return nil }
