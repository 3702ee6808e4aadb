"""Decodes a timeline with Perfetto's own schema, and prints its tracks and slices."""

import sys
from collections import Counter
from pathlib import Path

from google.protobuf.unknown_fields import UnknownFieldSet
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

tracks = {0}
depths = Counter()
for packet in Trace.FromString(Path(sys.argv[1]).read_bytes()).packet:
    track, event = packet.track_descriptor, packet.track_event
    assert not any(len(UnknownFieldSet(part)) for part in (packet, track, event))
    if packet.HasField("track_descriptor"):
        assert track.parent_uuid in tracks
        tracks.add(track.uuid)
        print("counter" if track.HasField("counter") else "track", track.name)
    else:
        assert event.track_uuid in tracks and packet.trusted_packet_sequence_id
        if event.type == TrackEvent.TYPE_SLICE_BEGIN:
            depths[event.track_uuid] += 1
            print("slice", event.name)
        elif event.type == TrackEvent.TYPE_SLICE_END:
            depths[event.track_uuid] -= 1
assert not any(depths.values())
