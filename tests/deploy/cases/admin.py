"""What the host site and the operators call, and the sweeper."""

from aws.template import FUNCTIONS, dynamodb


def newcomer(scene):
    scene.event["pathParameters"]["channel_id"] = "new"
    return scene.stack.client("admin", "new")


def register_project(scene):
    admin = newcomer(scene)
    assert scene.reply("admin") == admin.get_project() == {"backend": "datablock"}


def assign_project(scene):
    admin = newcomer(scene)
    assert scene.reply("admin") == admin.get_project() == {"backend": "firebase"}


def copy_project(scene):
    template = scene.stack.client("admin", "template")
    template.register_project()
    scene.stack.client("owner", "template").create_record(table_name="t", record_json='{"a": 1}')
    admin = newcomer(scene)
    assert scene.reply("admin") == admin.get_project() == {"backend": "datablock"}
    assert scene.stack.client("owner", "new").read_records(table_name="t") == [{"id": 1, "a": 1}]


def get_project(scene):
    assert scene.reply("admin") == {"backend": "datablock"}


def erase_project(scene):
    assert scene.reply("admin") is True
    assert scene.owner.send("get_key_values").status == 404


def get_openapi(scene):
    paths = scene.reply()["paths"]
    described = {(method.upper(), path) for path, methods in paths.items() for method in methods}
    assert described == {(f.method, f.path) for f in FUNCTIONS.values() if f.path}


def sweep(scene):
    def kinds():
        table = scene.stack.values["DATABLOCK_TABLE"]
        items = dynamodb(scene.stack.database).scan(TableName=table)["Items"]
        return {item["sk"]["S"].partition("#")[0] for item in items}

    scene.admin.erase_project()
    assert {"table", "key"} <= kinds()
    result = scene.result()
    assert result["failed"] == 0 and result["items_deleted"] > 0
    assert not {"table", "key"} & kinds()


def fold(scene):
    scene.owner.create_record(table_name="pets", record_json='{"name": "Bo"}')
    records = scene.records()
    # A fold that died after its first step leaves the table due.
    table, database = scene.stack.values["DATABLOCK_TABLE"], dynamodb(scene.stack.database)
    items = database.scan(TableName=table)["Items"]
    (head,) = (item for item in items if item["sk"]["S"].startswith("table#"))
    due = {"fold_step": {"N": "1"}, "due": {"S": "fold#0"}, "due_at": {"N": "0"}}
    database.put_item(TableName=table, Item=head | due)
    assert scene.result() == {"tables": 1, "records": 1, "items_deleted": 0, "failed": 0}
    assert scene.records() == records
