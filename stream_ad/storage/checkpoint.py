"""Commits what the scorer did, all of it or none."""

from collections.abc import Sequence
from dataclasses import dataclass

from stream_ad.monitor.scorer import Results
from stream_ad.readings.messages import SetAside
from stream_ad.storage import hours, inbox, incidents, meters, models, offsets, rejections
from stream_ad.storage.database import Database, LostRaceError


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    now: float
    results: Results
    changes: Sequence[meters.Change]
    set_aside: Sequence[SetAside] = ()
    inbox_ids: Sequence[int] = ()
    moves: Sequence[offsets.Move] = ()
    newest_model: int | None = None
    """If given, it must still be the newest."""
    imported: bool = False
    """History, which nobody is told about."""
    rebuilt: bool = False
    """The results are the meters' whole history, and replace what is stored."""

    def commit(self, database: Database) -> None:
        """Raises LostRaceError if another writer has changed what this work was based on."""
        results, imported = self.results, self.imported
        starts = [results.hours[["meter", "start"]], results.revised[["meter", "start"]]]
        with_hours = {meter for table in starts for meter in set(table["meter"].tolist())}
        day_rows = meters.day_rows(results.days)  # Compressed before the lock is taken.

        with database.write() as connection:
            # 1. Take the input, so that it counts exactly once.
            offsets.advance(connection, self.moves)
            inbox.take(connection, self.inbox_ids)

            # 2. Give way to a newer model. The learner has already revised the current scores,
            #    and would never come back for these hours.
            if with_hours:
                models.hold_off_publishing(connection)
                if self.newest_model not in (None, models.newest_version(connection)):
                    raise LostRaceError("model")

            # 3. Move each head on from the version that was loaded. That fences all that follows.
            meters.compare_and_set(connection, self.changes, with_hours)

            # 4. Drop what a rebuild no longer finds. The rest is replaced, so revisions only rise.
            for change in self.changes if self.rebuilt else ():
                own = (table["start"][table["meter"] == change.key.id] for table in starts)
                meters.delete_days(connection, change.key)
                hours.keep_only(connection, change.key, {x for part in own for x in part.tolist()})
                incidents.keep_only(connection, change.key, {x.id for x in results.incidents})

            # 5. Write the readings, and what followed from them.
            meters.write_days(connection, day_rows)
            hours.write_closed(connection, results.hours, imported=imported)
            hours.write_revised(connection, results.revised, imported=imported)
            incidents.write(connection, results.incidents, imported=imported)
            rejections.write(connection, self.set_aside, self.now, imported=imported)
