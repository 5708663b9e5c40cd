package cfn

import (
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfntemplate"
	"gantry.deploy/moduleutil"
)

// A target is the stack that a plan is for.
type target struct {
	Account, Region, Stack string

	partition string
}

func targetOf(stackID, name *string) target {
	parsed, _ := arn.Parse(ptr.ToString(stackID))
	return target{Account: parsed.AccountID, Region: parsed.Region, Stack: ptr.ToString(name), partition: parsed.Partition}
}

func (t target) pseudoParameters() map[string]string {
	values := map[string]string{"AWS::AccountId": t.Account, "AWS::Region": t.Region, "AWS::StackName": t.Stack}
	if t.partition != "" {
		values["AWS::Partition"] = t.partition
	}
	return values
}

// change returns a change to the stack as a whole.
func (t target) change(action moduleutil.Action) moduleutil.Change {
	return moduleutil.Change{Action: action, Kind: cfntemplate.NestedStack, Name: t.Stack}
}

// A difference is the part of a plan that is shown.
type difference struct {
	Changes  []moduleutil.Change
	Settings []moduleutil.Field
}

func (d difference) isEmpty() bool { return len(d.Changes) == 0 && len(d.Settings) == 0 }

func (d difference) and(other difference) difference {
	return difference{Changes: slices.Concat(d.Changes, other.Changes), Settings: slices.Concat(d.Settings, other.Settings)}
}

// A comparison is two states of a stack, with their templates resolved where they are known.
type comparison struct {
	before, after state
	from, to      *cfntemplate.Stack
}

func newComparison(where target, before, after state) (c comparison, err error) {
	c = comparison{before: before, after: after}
	if c.from, err = before.resolve(where); err != nil {
		return c, err
	}
	c.to, err = after.resolve(where)
	return c, err
}

func (c comparison) knowsTemplates() bool { return c.from != nil && c.to != nil }

// settings returns the changes that belong to no resource.
func (c comparison) settings() []moduleutil.Field {
	fields := compareParameters(c.before, c.after)
	if c.knowsTemplates() {
		fields = append(fields, cfntemplate.Compare("", c.from.Settings, c.to.Settings)...)
	}
	return append(fields, compareAttachments(c.before, c.after)...)
}

// changes returns what the templates say about the resources.
func (c comparison) changes() []moduleutil.Change {
	if !c.knowsTemplates() {
		return nil
	}
	return cfntemplate.Diff(c.from, c.to)
}

// A basis is what the digest of a stack's plan is made of. It holds nothing that depends on how the
// plan was worked out, so a check run, a direct update and a change set that is run later all agree.
type basis struct {
	target        target
	before, after state
	// mark stands for the task's inputs. It can be slow, so it is not called for an empty plan.
	mark func() mark
	// beside holds what the task changes that a change set cannot carry.
	beside difference
	// unmarked holds the inputs that neither the mark nor beside accounts for.
	unmarked any
}

// plan returns the plan for a difference. Where it came from CloudFormation and the template is
// open, the difference is the only record of what was resolved, so pinned makes it part of the digest.
func (b basis) plan(d difference, pinned bool) moduleutil.Plan {
	whole := b.beside.and(d)
	plan := moduleutil.Plan{Target: b.target, Changes: whole.Changes, Settings: whole.Settings}
	if whole.isEmpty() {
		return plan
	}
	content := map[string]any{"inputs": b.mark().inputs, "unmarked": b.unmarked}
	if pinned && b.mark().open {
		content["resolved"] = d
	}
	live := map[string]any{
		"parameters": b.before.parameters, "attachments": compareAttachments(b.before, b.after), "beside": b.beside,
	}
	if b.before.template != nil {
		live["template"] = strings.TrimSpace(b.before.template.Body)
	}
	plan.Content, plan.Live = content, live
	return plan
}
