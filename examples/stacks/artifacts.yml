---
AWSTemplateFormatVersion: "2010-09-09"
Description: A bucket for packaged code and templates.

Resources:
  Artifacts:
    Type: AWS::S3::Bucket

Outputs:
  Bucket:
    Value:
      Ref: Artifacts
