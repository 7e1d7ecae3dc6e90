//! Changing the case of letters.

use icu_casemap::CaseMapper;
use icu_casemap::options::{LeadingAdjustment, TitlecaseOptions};
use icu_locale_core::LanguageIdentifier;

use super::{C_UTF8, Collation};

static ROOT: LanguageIdentifier = LanguageIdentifier::UNKNOWN;

enum Mapping {
    Ascii,
    /// Each character becomes one other.
    Simple,
    /// A character may become several, and its neighbours and the language may matter.
    Full(&'static LanguageIdentifier),
}

impl Collation {
    fn mapping(self) -> Mapping {
        match self.icu() {
            Some(icu) => Mapping::Full(&icu.locale.id),
            None if self.0 == C_UTF8 => Mapping::Simple,
            None if self.knows_unicode() => Mapping::Full(&ROOT),
            None => Mapping::Ascii,
        }
    }

    pub(crate) fn lower(self, text: &str) -> String {
        match self.mapping() {
            Mapping::Ascii => text.to_ascii_lowercase(),
            Mapping::Simple => text.chars().map(|c| CaseMapper::new().simple_lowercase(c)).collect(),
            Mapping::Full(language) => CaseMapper::new().lowercase_to_string(text, language).into_owned(),
        }
    }

    pub(super) fn upper(self, text: &str) -> String {
        match self.mapping() {
            Mapping::Ascii => text.to_ascii_uppercase(),
            Mapping::Simple => text.chars().map(|c| CaseMapper::new().simple_uppercase(c)).collect(),
            Mapping::Full(language) => CaseMapper::new().uppercase_to_string(text, language).into_owned(),
        }
    }

    pub(super) fn fold(self, text: &str) -> String {
        match self.mapping() {
            Mapping::Ascii => text.to_ascii_lowercase(),
            Mapping::Simple => text.chars().map(|c| CaseMapper::new().simple_fold(c)).collect(),
            Mapping::Full(language) if matches!(language.language.as_str(), "tr" | "az") => {
                CaseMapper::new().fold_turkic_string(text).into_owned()
            }
            Mapping::Full(_) => CaseMapper::new().fold_string(text).into_owned(),
        }
    }

    pub(super) fn capitalize(self, mut text: &str) -> String {
        let mut out = String::with_capacity(text.len());
        while let Some(first) = text.chars().next() {
            let word;
            (word, text) = text.split_at(self.word_length(text).max(first.len_utf8()));
            if let Mapping::Full(language) = self.mapping() {
                let mut options = TitlecaseOptions::default();
                options.leading_adjustment = (!self.is_linguistic()).then_some(LeadingAdjustment::None);
                out += &CaseMapper::new().titlecase_segment_with_only_case_data_to_string(word, language, options);
            } else {
                let (initial, rest) = word.split_at(first.len_utf8());
                out.extend([self.upper(initial), self.lower(rest)]);
            }
        }
        out
    }

    /// Of the word that the text starts with. For ICU, `don't`, `a.b` and `a_b` are one word each.
    fn word_length(self, text: &str) -> usize {
        let (mut rest, mut follows_letter) = (text.char_indices().peekable(), false);
        while let Some((at, c)) = rest.next() {
            let is_between_letters = follows_letter && rest.peek().is_some_and(|(_, next)| next.is_alphabetic());
            let joins = self.is_linguistic() && (c == '_' || (is_between_letters && "'’.".contains(c)));
            if !joins && !(c.is_alphanumeric() && (c.is_ascii() || self.knows_unicode())) {
                return at;
            }
            follows_letter = c.is_alphabetic();
        }
        text.len()
    }
}
