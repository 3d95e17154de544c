AWSTemplateFormatVersion: "2010-09-09"
Description: >-
  Keeps a Datablock stack in step with a Firebase project until the cutover. It owns none of what it
  writes, so deleting it leaves the data, the files and the secrets whole.

# The rule below keeps an empty default from being used, which the linter cannot see.
Metadata: {cfn-lint: {config: {ignore_checks: [W1031]}}}

Parameters:
  Table:
    Type: String
    Description: The Datablock stack's TableName
  Channel:
    Type: String
    Description: The project that takes the documents
  GoogleProject:
    Type: String
    Description: The Firebase project's id
  GoogleKeyArn:
    Type: String
    Description: A Secrets Manager secret that holds a Google service account's JSON key
  Image:
    Type: String
    Description: The ECR address of the image built from infra/batch/Dockerfile
  Subnets:
    Type: List<AWS::EC2::Subnet::Id>
    Description: Public subnets, from which the task reaches Google and AWS
  SecurityGroup:
    Type: AWS::EC2::SecurityGroup::Id
    Description: It needs no inbound rule
  Database:
    Type: String
    Default: (default)
    Description: The Firestore database's id
  Only:
    Type: String
    Default: ""
    Description: Only these top-level collections, separated by commas
  Skip:
    Type: String
    Default: ""
    Description: Not these collections
  StorageBucket:
    Type: String
    Default: ""
    Description: The Firebase bucket whose files move, such as my-app.appspot.com
  FilesBucket:
    Type: String
    Default: ""
    Description: The downloads stack's BucketName
  DownloadsUrl:
    Type: String
    Default: ""
    Description: The downloads stack's Url, or your own domain in front of it
  SecretsPrefix:
    Type: String
    Default: ""
    AllowedPattern: "(/[A-Za-z0-9_.-]+)*"
    Description: Where in Parameter Store the secrets go, such as /my-app. Without it, none moves.
  SkipSecrets:
    Type: String
    Default: ""
    Description: Not these secrets
  Every:
    Type: String
    Default: 15m
    AllowedPattern: "[1-9][0-9]*[smh]"
    Description: The pause between rounds of the files, and of the secrets
  DiskGigabytes:
    Type: Number
    MinValue: 21
    MaxValue: 200
    Default: 21
    Description: About four times the size of the database

Rules:
  FilesNeedAHome:
    RuleCondition: !Not [!Equals [!Ref StorageBucket, ""]]
    Assertions:
      - Assert: !And
          - !Not [!Equals [!Ref FilesBucket, ""]]
          - !Not [!Equals [!Ref DownloadsUrl, ""]]
        AssertDescription: With StorageBucket, give FilesBucket and DownloadsUrl too.

Conditions:
  HasFiles: !Not [!Equals [!Ref StorageBucket, ""]]
  HasSecrets: !Not [!Equals [!Ref SecretsPrefix, ""]]

Resources:
  Cluster:
    Type: AWS::ECS::Cluster

  Service:
    Type: AWS::ECS::Service
    Properties:
      Cluster: !Ref Cluster
      TaskDefinition: !Ref Task
      LaunchType: FARGATE
      DesiredCount: 1
      # An update stops the old task first, so that no two bill for the same documents.
      DeploymentConfiguration:
        MinimumHealthyPercent: 0
        MaximumPercent: 100
        DeploymentCircuitBreaker: {Enable: true, Rollback: false}
      AvailabilityZoneRebalancing: DISABLED
      NetworkConfiguration:
        AwsvpcConfiguration:
          AssignPublicIp: ENABLED
          Subnets: !Ref Subnets
          SecurityGroups: [!Ref SecurityGroup]

  Task:
    Type: AWS::ECS::TaskDefinition
    Properties:
      RequiresCompatibilities: [FARGATE]
      NetworkMode: awsvpc
      Cpu: "512"
      Memory: "2048"
      EphemeralStorage: {SizeInGiB: !Ref DiskGigabytes}
      TaskRoleArn: !GetAtt TaskRole.Arn
      ExecutionRoleArn: !GetAtt ExecutionRole.Arn
      ContainerDefinitions:
        - Name: firestore
          Image: !Ref Image
          EntryPoint: [keep-migrating]
          Command:
            - firestore
            - !Sub projects/${GoogleProject}/databases/${Database}
            - !Sub --table=${Table}
            - !Sub --channel=${Channel}
            - !Sub --only=${Only}
            - !Sub --skip=${Skip}
            - !If [HasFiles, !Sub "--rewrite-links=${StorageBucket}=${DownloadsUrl}", !Ref AWS::NoValue]
            - --watch
          Secrets: [{Name: GOOGLE_KEY, ValueFrom: !Ref GoogleKeyArn}]
          LogConfiguration:
            LogDriver: awslogs
            Options: {awslogs-group: !Ref Logs, awslogs-region: !Ref AWS::Region, awslogs-stream-prefix: sync}
        - !If
          - HasFiles
          - Name: files
            Image: !Ref Image
            EntryPoint: [keep-migrating]
            Command:
              - files
              - !Sub gs://${StorageBucket}
              - !Sub --table=${Table}
              - !Sub --to=s3://${FilesBucket}
              - !Sub --every=${Every}
            Secrets: [{Name: GOOGLE_KEY, ValueFrom: !Ref GoogleKeyArn}]
            LogConfiguration:
              LogDriver: awslogs
              Options: {awslogs-group: !Ref Logs, awslogs-region: !Ref AWS::Region, awslogs-stream-prefix: sync}
          - !Ref AWS::NoValue
        - !If
          - HasSecrets
          - Name: secrets
            Image: !Ref Image
            EntryPoint: [keep-migrating]
            Command:
              - secrets
              - !Ref GoogleProject
              - !Sub --table=${Table}
              - !Sub --to=${SecretsPrefix}
              - !Sub --skip=${SkipSecrets}
              - !Sub --every=${Every}
            Secrets: [{Name: GOOGLE_KEY, ValueFrom: !Ref GoogleKeyArn}]
            LogConfiguration:
              LogDriver: awslogs
              Options: {awslogs-group: !Ref Logs, awslogs-region: !Ref AWS::Region, awslogs-stream-prefix: sync}
          - !Ref AWS::NoValue

  # It may delete no file.
  TaskRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: ecs-tasks.amazonaws.com}, Action: "sts:AssumeRole"}]
      Policies:
        - PolicyName: sync
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - dynamodb:BatchGetItem
                  - dynamodb:BatchWriteItem
                  - dynamodb:ConditionCheckItem
                  - dynamodb:DeleteItem
                  - dynamodb:PutItem
                  - dynamodb:Query
                  - dynamodb:UpdateItem
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
              - !If
                - HasFiles
                - Effect: Allow
                  Action: [s3:AbortMultipartUpload, s3:GetObject, s3:ListBucket, s3:ListBucketMultipartUploads, s3:PutObject]
                  Resource:
                    - !Sub arn:${AWS::Partition}:s3:::${FilesBucket}
                    - !Sub arn:${AWS::Partition}:s3:::${FilesBucket}/*
                - !Ref AWS::NoValue
              - !If
                - HasSecrets
                - Effect: Allow
                  Action: [ssm:DeleteParameter, ssm:GetParameter, ssm:PutParameter]
                  Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter${SecretsPrefix}/*
                - !Ref AWS::NoValue
              # This action takes no narrower resource, and shows no values.
              - !If
                - HasSecrets
                - {Effect: Allow, Action: [ssm:DescribeParameters], Resource: "*"}
                - !Ref AWS::NoValue

  ExecutionRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: ecs-tasks.amazonaws.com}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns:
        - !Sub arn:${AWS::Partition}:iam::aws:policy/service-role/AmazonECSTaskExecutionRolePolicy
      Policies:
        - PolicyName: google-key
          PolicyDocument:
            Version: "2012-10-17"
            Statement: [{Effect: Allow, Action: [secretsmanager:GetSecretValue], Resource: !Ref GoogleKeyArn}]

  Logs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties: {RetentionInDays: 30}

Outputs:
  LogGroup:
    Value: !Ref Logs
