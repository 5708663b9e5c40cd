package task

import (
	"cmp"
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
)

// A stream identifies a container's log in CloudWatch. Its name is empty if the log is not there.
type stream struct{ region, group, name string }

func streamOf(task types.Task, container types.Container, logging *types.LogConfiguration) stream {
	if logging == nil || logging.LogDriver != types.LogDriverAwslogs {
		return stream{}
	}
	name := ptr.ToString(container.RuntimeId)
	if prefix := logging.Options["awslogs-stream-prefix"]; prefix != "" {
		name = prefix + "/" + ptr.ToString(container.Name) + "/" + ID(task)
	}
	return stream{region: logging.Options["awslogs-region"], group: logging.Options["awslogs-group"], name: name}
}

// tail returns the last lines of a stream.
func tail(ctx context.Context, client *api.Client, from stream, count int32) ([]string, error) {
	if from.name == "" {
		return nil, nil
	}
	logs := cloudwatchlogs.NewFromConfig(client.Conn.Config, func(options *cloudwatchlogs.Options) {
		options.Region = cmp.Or(from.region, options.Region)
	})
	request := cloudwatchlogs.GetLogEventsInput{
		LogGroupName: &from.group, LogStreamName: &from.name, StartFromHead: ptr.Bool(false),
	}
	var lines []string
	// A page may be short or empty. Only a token that comes back unchanged marks the stream's start.
	for int32(len(lines)) < count {
		request.Limit = ptr.Int32(count - int32(len(lines)))
		page, err := logs.GetLogEvents(ctx, &request)
		if aws.Code(err) == "ResourceNotFoundException" {
			break // The container never started.
		}
		if err != nil {
			return lines, err
		}
		var earlier []string
		for _, event := range page.Events {
			earlier = append(earlier, strings.TrimRight(ptr.ToString(event.Message), "\r\n"))
		}
		lines = append(earlier, lines...)
		if page.NextBackwardToken == nil || *page.NextBackwardToken == ptr.ToString(request.NextToken) {
			break
		}
		request.NextToken = page.NextBackwardToken
	}
	return lines, nil
}
