//! Changing pages atomically: several pages' operations, and the client's note, in one log record.

use crate::codec::Encoder;
use crate::log::Log;
use crate::lsn::Lsn;
use crate::page::Op;
use crate::pool::PageMut;
use crate::record::Entry;
use crate::space::Persistence;
use crate::storage::Storage;

/// One page's part in a change.
pub struct Edit<'a, 'pool> {
    pub page: &'a mut PageMut<'pool>,
    pub ops: &'a [Op<'a>],
}

impl Storage {
    /// Applies the edits and logs them with the note, which may be empty. Recovery repeats all of it or none. Edits of
    /// unlogged pages are only applied.
    ///
    /// It cannot fail, so the caller does beforehand whatever can: latching pages, checking that items fit, and
    /// [`Self::make_room`]. Returns the record's end, or zero if nothing was logged.
    pub fn change(&self, edits: &mut [Edit<'_, '_>], note: &[u8]) -> Lsn {
        let _critical = self.health.critical_section();
        let mut record = Encoder::default();
        Log::start_record(&mut record);
        let empty = record.len();
        for Edit { page, ops } in edits.iter_mut() {
            ops.iter().for_each(|op| page.apply(*op));
            if page.space().persistence() == Persistence::Logged {
                Entry::Page { space: page.space().id(), page: page.number() }.encode(&mut record);
                ops.iter().for_each(|op| Entry::Op(*op).encode(&mut record));
            }
        }
        if !note.is_empty() {
            Entry::Note(note).encode(&mut record);
        }
        let end = if record.len() > empty { self.log.append(&mut record) } else { Lsn(0) };
        edits.iter_mut().for_each(|edit| edit.page.finish(end));
        end
    }

    /// Changes one page.
    pub fn edit(&self, page: &mut PageMut<'_>, ops: &[Op<'_>]) -> Lsn {
        self.change(&mut [Edit { page, ops }], &[])
    }

    pub(crate) fn log_entry(&self, entry: &Entry<'_>) -> Lsn {
        let mut record = Encoder::default();
        Log::start_record(&mut record);
        entry.encode(&mut record);
        self.log.append(&mut record)
    }
}
