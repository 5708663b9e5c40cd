package cfn

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/moduleutil"
)

// SetFacts holds what is known of a stack's change sets.
type SetFacts struct {
	// A summary of each of the stack's change sets or, if the task names one, of that one alone.
	ChangeSets []map[string]any `json:"change_sets"`
	// The named change set as the API describes it, in snake_case; null if there is none.
	ChangeSet map[string]any `json:"change_set"`
	// The named change set's template after its transforms: a mapping if it is JSON, else text. It is
	// null if IAM does not allow reading it.
	Template any `json:"template"`
}

// ListSets summarizes a stack's change sets. A stack that does not exist has none.
func (c *Client) ListSets(ctx context.Context, name string) (SetFacts, error) {
	facts := SetFacts{ChangeSets: []map[string]any{}}
	stack, err := c.describe(ctx, name)
	if stack == nil {
		return facts, err
	}
	summaries, err := c.listSets(ctx, ptr.ToString(stack.StackId))
	facts.ChangeSets = snakeCasedList(summaries)
	return facts, err
}

// InspectSet describes one change set. Its plan is empty unless the set can be executed.
func (c *Client) InspectSet(ctx context.Context, ref SetRef) (facts SetFacts, plan moduleutil.Plan, err error) {
	facts.ChangeSets = []map[string]any{}
	set, err := c.describeSet(ctx, ref.Stack, ref.String(), false)
	if set == nil {
		return facts, plan, err
	}
	stackID := ptr.ToString(set.StackId)
	facts.ChangeSet = set.facts()
	facts.ChangeSets = snakeCasedList([]types.ChangeSetSummary{{
		ChangeSetId: set.ChangeSetId, ChangeSetName: set.ChangeSetName, StackId: set.StackId, StackName: set.StackName,
		Status: set.Status, StatusReason: set.StatusReason, ExecutionStatus: set.ExecutionStatus,
		CreationTime: set.CreationTime, Description: set.Description,
		IncludeNestedStacks: set.IncludeNestedStacks, ImportExistingResources: set.ImportExistingResources,
		ParentChangeSetId: set.ParentChangeSetId, RootChangeSetId: set.RootChangeSetId,
	}})
	// A set that failed may never have had its template processed.
	if template, err := c.storedTemplate(ctx, stackID, set.id(), types.TemplateStageProcessed); template != nil {
		facts.Template = dataOrText(template.Body)
	} else if err != nil && set.Status == types.ChangeSetStatusCreateComplete {
		return facts, plan, err
	}
	if !set.isAvailable() {
		return facts, plan, nil
	}

	seen, err := c.glance(ctx, stackID)
	if err != nil {
		return facts, plan, err
	}
	plan, err = c.storedPlan(ctx, set, seen)
	return facts, plan, err
}
