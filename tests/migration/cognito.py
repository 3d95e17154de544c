"""The sign-in stack. `moto` keeps the pool, and this calls its triggers as Cognito would."""

import json
from contextlib import contextmanager

from amazon import TABLE, resources

from network import Response
from support import ROOT, datablock

SAMPLES = ROOT / "tests/fixtures/firebase"
USERS, CONFIG = SAMPLES / "users.json", SAMPLES / "users.config.json"
SIGN_INS = json.loads((SAMPLES / "users.passwords.json").read_text())
ADA = SIGN_INS[0]
KINDS = ["Uppercase", "Lowercase", "Numbers", "Symbols"]
LAX = {"PasswordPolicy": {"MinimumLength": 6} | {f"Require{kind}": False for kind in KINDS}}


class Refused(Exception):
    pass


class Cognito:
    def __init__(self, aws, stack, invoke, folder):
        self.aws, self.api, self.invoke, self.folder = aws, aws.client("cognito-idp"), invoke, folder
        self.stack, self.links = stack, {}
        pool = {it: stack["Pool"]["Properties"][it] for it in ("UsernameAttributes", "Schema")}
        # Cognito holds no migrated password to the policy, and moto would.
        self.id = self.api.create_user_pool(PoolName="users", Policies=LAX, **pool)["UserPool"]["Id"]
        self.pool = {"UserPoolId": self.id}
        self.client = self.api.create_user_pool_client(ClientName="app", **self.pool)[
            "UserPoolClient"
        ]["ClientId"]
        self.api.create_group(**stack["Users"]["Properties"] | self.pool)
        if stack["Triggers"]["Properties"]["Environment"]["Variables"]["DATABLOCK_GOOGLE_CLIENT"]:
            self.api.create_identity_provider(**stack["Google"]["Properties"] | self.pool)
        aws.fault = self.link

    def link(self, actions, body):
        """The one call that moto lacks."""
        if actions == {"cognito-idp:AdminLinkProviderForUser"}:
            source, user = (json.loads(body)[it] for it in ("SourceUser", "DestinationUser"))
            assert (source["ProviderName"], source["ProviderAttributeName"]) == (
                "Google",
                "Cognito_Subject",
            )
            assert user["ProviderName"] == "Cognito"
            self.links[source["ProviderAttributeValue"]] = self.user(user["ProviderAttributeValue"])
            return Response(200, {}, b"{}")

    def load(self, *args, users=USERS, config=CONFIG, check=True):
        arguments = [
            "migrate",
            "users",
            users,
            "--hash-config",
            config,
            "--table",
            TABLE,
            "--json",
            *args,
        ]
        done = datablock(*arguments, env=self.aws.env(), cwd=self.folder, check=check)
        return json.loads(done.stdout)

    def trigger(self, source, name, **request):
        event = {"version": "1", "triggerSource": source, "userPoolId": self.id, "userName": name}
        reply = self.invoke(event | {"request": request, "response": {}})
        if "errorMessage" in reply:
            raise Refused(reply["errorMessage"])
        assert reply["userName"] == name, "the event comes back whole"
        return reply["response"]

    def user(self, name):
        """Their attributes, if they are in the pool."""
        try:
            found = self.api.admin_get_user(Username=name.lower(), **self.pool)
        except self.api.exceptions.UserNotFoundException:
            return None
        return {it["Name"]: it["Value"] for it in found["UserAttributes"]}

    def create(self, attributes, password, source="PreSignUp_AdminCreateUser"):
        settings = self.stack["Client"]["Properties"]
        assert set(attributes) <= set(settings["ReadAttributes"])
        self.trigger(source, attributes["email"], userAttributes=attributes)
        who = {"Username": attributes["email"].lower(), **self.pool}
        listed = [{"Name": name, "Value": value} for name, value in attributes.items()]
        self.api.admin_create_user(UserAttributes=listed, MessageAction="SUPPRESS", **who)
        self.api.admin_set_user_password(Password=password, Permanent=True, **who)

    def sign_in(self, email, password):
        """Gives the ID token, or None."""
        if not self.user(email):
            response = self.trigger("UserMigration_Authentication", email, password=password)
            if not response:
                return None
            assert (response["finalUserStatus"], response["messageAction"]) == (
                "CONFIRMED",
                "SUPPRESS",
            )
            self.create(response["userAttributes"], password)
        secrets = {"USERNAME": email.lower(), "PASSWORD": password}
        call = {"ClientId": self.client, "AuthFlow": "USER_PASSWORD_AUTH", "AuthParameters": secrets}
        try:
            self.api.initiate_auth(**call)
        except self.api.exceptions.NotAuthorizedException:
            return None
        attributes, groups = self.user(email), self.groups(email)
        request = {"userAttributes": attributes, "groupConfiguration": {"groupsToOverride": groups}}
        if response := self.trigger("TokenGeneration_Authentication", attributes["sub"], **request):
            groups = response["claimsOverrideDetails"]["groupOverrideDetails"]["groupsToOverride"]
        assert groups == self.groups(email), "the first token has the groups that later ones will"
        return self.api.initiate_auth(**call)["AuthenticationResult"]["IdToken"]

    def groups(self, email):
        found = self.api.admin_list_groups_for_user(Username=email.lower(), **self.pool)
        return [group["GroupName"] for group in found["Groups"]]

    def hashes(self):
        """The uids whose hashes are stored."""
        items = self.aws.client("dynamodb").scan(TableName=TABLE)["Items"]
        return {
            it["uid"]["S"]
            for it in items
            if "M" in it.get("waiting", {}).get("M", {}).get("password", {})
        }


@contextmanager
def sign_in_stack(aws, folder, **parameters):
    aws.create_table()
    stack = resources("infra/sign-in", Table=TABLE, **parameters)
    with aws.function(stack["Triggers"], folder / "triggers.log") as invoke:
        yield Cognito(aws, stack, invoke, folder)
