package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/modules/internal/ecs/network"
	"gantry.deploy/modules/internal/ecs/tagging"
)

// essentialSettings names the settings that decide what runs. ECS has one spelling for each, so a difference in
// its reply is an error.
var essentialSettings = []string{"TaskDefinition", "DesiredCount"}

// compareReply compares the service in the reply to a write with what was sent, as the task's next
// run will.
func compareReply(wanted settings, reply *types.Service) comparison {
	// A reply has no revision, which is the only place for two of the settings.
	stored := settingsOf(*reply, model.Convert[types.ServiceRevision](wanted))
	if connect := wanted.ServiceConnectConfiguration; connect != nil && connect.Enabled && stored.ServiceConnectConfiguration.Enabled {
		// ECS fills these in, and answers with the ARN of a namespace that it was sent by name.
		filled := *connect
		if ptr.ToString(filled.Namespace) == "" || network.MayName(filled.Namespace, stored.ServiceConnectConfiguration.Namespace) {
			filled.Namespace = stored.ServiceConnectConfiguration.Namespace
		}
		filled.Services = withDefaultDNSNames(filled.Services, *stored.ServiceConnectConfiguration)
		wanted.ServiceConnectConfiguration = &filled
	}
	if sent, has := vpcOf(wanted), vpcOf(stored); sent != nil && has != nil && len(sent.SecurityGroups) == 0 {
		filled := *sent
		filled.SecurityGroups = has.SecurityGroups // ECS takes the VPC's default group.
		wanted.NetworkConfiguration = &types.NetworkConfiguration{AwsvpcConfiguration: &filled}
	}
	if wanted.DeploymentConfiguration != nil && stored.DeploymentConfiguration != nil {
		filled := *stored.DeploymentConfiguration
		model.Overlay(&filled, *wanted.DeploymentConfiguration) // What was not sent is ECS's to choose.
		wanted.DeploymentConfiguration = &filled
	}
	return compare(stored, wanted)
}

func vpcOf(s settings) *types.AwsVpcConfiguration {
	return cmp.Or(s.NetworkConfiguration, &types.NetworkConfiguration{}).AwsvpcConfiguration
}

// verifyCreation sends once more what ECS left out of a new service, and returns the service.
func (s Service) verifyCreation(ctx context.Context, sent settings, created *types.Service) (*types.Service, error) {
	if err := checkLaunchType(s.Spec, created); err != nil {
		return created, err
	}
	missing := compareReply(sent, created)
	if len(missing.differing) == 0 {
		return created, nil
	}
	mended, err := s.update(ctx, created, missing.update(), tagging.Change{})
	if err != nil {
		return created, fmt.Errorf("service %s was created, but %s: %w", s.Spec.Name, s.Client.DescribeDifferences(missing.fields()), err)
	}
	return mended, s.verify(ctx, missing.update(), mended)
}

// verify compares ECS's reply to an update with what was sent. It fails if the task definition, the count or the
// launch type differs. It warns of any other difference, and marks the service so that the task does not send the
// same update on every run.
func (s Service) verify(ctx context.Context, sent settings, reply *types.Service) error {
	if sent.CapacityProviderStrategy != nil {
		if err := checkLaunchType(s.Spec, reply); err != nil {
			return err
		}
	}
	compared := compareReply(model.Only(sent, restorable(sent)...), reply)
	differences := compared.fields()
	if len(differences) == 0 {
		return nil
	}
	text := fmt.Sprintf("ECS did not store service %s as it was sent: %s", s.Spec.Name, s.Client.DescribeDifferences(differences))
	if slices.ContainsFunc(compared.differing, func(name string) bool { return slices.Contains(essentialSettings, name) }) {
		return errors.New(text)
	}
	s.Client.Task.Warnf("%s.", text)
	err := tagging.SetMark(ctx, s.Client, reply.ServiceArn, tagging.Mark(differences))
	if err != nil {
		s.Client.Task.Warnf("The task will report a change on every run until it states those values: %v", err)
	}
	return nil
}

// checkLaunchType returns an error if ECS has put the service on other capacity than the spec's launch type, as it
// may once the service has no capacity providers.
func checkLaunchType(spec Spec, reply *types.Service) error {
	switch {
	case spec.LaunchType == "":
	case len(reply.CapacityProviderStrategy) > 0:
		return fmt.Errorf("service %s is not on launch_type %s: it was created without one, so ECS gave it its cluster's default "+
			"capacity provider strategy, and it now runs on %s. Give a capacity_provider_strategy in place of launch_type, "+
			"or create the service anew", spec.Name, spec.LaunchType, providersOf(reply.CapacityProviderStrategy))
	case reply.LaunchType != "" && reply.LaunchType != spec.LaunchType:
		return fmt.Errorf("without its capacity providers, service %s went back to launch type %s, and ECS cannot change that to %s",
			spec.Name, reply.LaunchType, spec.LaunchType)
	}
	return nil
}
