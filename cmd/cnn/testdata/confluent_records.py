"""Send an image through each of confluent-kafka's serialisers, and print the predictions as its deserialisers read them.

    python confluent_records.py BROKERS REGISTRY IMAGE

Servers must write the topics `avro`, `protobuf` and `json`, each with the --out-schema of that name.
"""

import base64
import json
import sys
import time
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory, text_format

AVRO = """{"type": "record", "name": "Photo", "namespace": "acme", "fields": [
  {"name": "taken", "type": {"type": "long", "logicalType": "timestamp-millis"}},
  {"name": "tags", "type": {"type": "map", "values": "string"}},
  {"name": "id", "type": "string"}, {"name": "jpeg", "type": ["null", "bytes"]}]}"""
JSON = '{"title": "Photo", "type": "object", "properties": {"id": {"type": "string"}, "image": {"type": "string"}}}'
PROTOBUF = """name: "photo.proto" package: "acme" syntax: "proto3" dependency: "google/protobuf/timestamp.proto"
message_type { name: "Camera" }
message_type {
  name: "Photo"
  field { name: "taken" number: 1 label: LABEL_OPTIONAL type: TYPE_MESSAGE type_name: ".google.protobuf.Timestamp" }
  field { name: "id" number: 2 label: LABEL_OPTIONAL type: TYPE_STRING }
  field { name: "content" number: 7 label: LABEL_OPTIONAL type: TYPE_BYTES }
}"""


def message_class(file: Any, name: str) -> Any:
    pool = descriptor_pool.Default()  # Confluent's modules have put Google's own types in it.
    return message_factory.GetMessageClass(pool.AddSerializedFile(file.SerializeToString()).message_types_by_name[name])


def main(brokers: str, url: str, image: bytes) -> None:
    registry, producer = SchemaRegistryClient({"url": url}), Producer({"bootstrap.servers": brokers})
    photo = message_class(text_format.Parse(PROTOBUF, descriptor_pb2.FileDescriptorProto()), "Photo")
    sent: dict[str, tuple[Any, Any]] = {
        "avro": (AvroSerializer(registry, AVRO), {"taken": 1, "tags": {"a": "b"}, "id": "avro", "jpeg": image}),
        "bytes": (AvroSerializer(registry, '"bytes"'), image),
        "protobuf": (ProtobufSerializer(photo, registry), photo(taken={"seconds": 1}, id="protobuf", content=image)),
        "json": (JSONSerializer(JSON, registry), {"id": "json", "image": base64.b64encode(image).decode()}),
    }
    for name, (serialise, value) in sent.items():
        serialised = serialise(value, SerializationContext(f"photos-{name}", MessageField.VALUE))
        producer.produce("infer", serialised, key="bytes", partition=0)
    producer.flush(60)

    described = base64.b64decode(registry.get_latest_version("protobuf-value", "serialized").schema.schema_str or "")
    prediction = message_class(descriptor_pb2.FileDescriptorProto.FromString(described), "Prediction")
    readers: dict[str, Any] = {
        "avro": AvroDeserializer(registry),
        "protobuf": ProtobufDeserializer(prediction, None, registry),
        "json": JSONDeserializer(None, schema_registry_client=registry),
    }
    consumer = Consumer({"bootstrap.servers": brokers, "group.id": "python"})
    consumer.assign([TopicPartition(topic, 0, 0) for topic in readers])
    left, deadline = len(sent) * len(readers), time.monotonic() + 120
    while left and time.monotonic() < deadline:
        if (record := consumer.poll(1)) is not None:
            topic = str(record.topic())
            read = readers[topic](record.value(), SerializationContext(topic, MessageField.VALUE))
            if topic == "protobuf":
                read = json_format.MessageToDict(read)
            print(json.dumps({name: read[name] for name in ("id", "label", "confidence", "top")}))
            left -= 1
    consumer.close()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]).read_bytes())
