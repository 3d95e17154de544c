//! Text, as people sort it and search it.

use icu_collator::CollatorBorrowed;
use icu_collator::options::CollatorOptions;
use icu_normalizer::DecomposingNormalizerBorrowed;
use icu_normalizer::properties::CanonicalCombiningClassMapBorrowed;

/// Bytes that compare as the text does in Unicode's default collation.
pub(super) fn sort_key(text: &str) -> Vec<u8> {
    let mut key = Vec::new();
    let Ok(()) =
        CollatorBorrowed::new_root(CollatorOptions::default()).write_sort_key_to(text, &mut key);
    key.shrink_to_fit();
    key
}

/// The text without what a search ignores: case, accents and Unicode form.
pub(crate) fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let classes = CanonicalCombiningClassMapBorrowed::new();
    let mut folded = String::with_capacity(text.len());
    for character in DecomposingNormalizerBorrowed::new_nfkd().normalize_iter(text.chars()) {
        if character.is_ascii() {
            folded.push(character.to_ascii_lowercase());
        // Accents, and the vowel points of Hebrew and Arabic. Other marks make another letter.
        } else if !matches!(classes.get_u8(character), 10..=36 | 200..) {
            for lower in character.to_lowercase() {
                match plain_spelling(lower) {
                    Some(plain) => folded.push_str(plain),
                    None => folded.push(lower),
                }
            }
        }
    }
    folded
}

/// With no space around it, and one between its words. Line breaks stay.
pub(crate) fn single_spaced(text: &str) -> String {
    let words = text.trim().split([' ', '\u{a0}']).filter(|word| !word.is_empty());
    Vec::from_iter(words).join(" ")
}

/// What is typed for the letters that Unicode does not split into a base and an accent.
fn plain_spelling(letter: char) -> Option<&'static str> {
    Some(match letter {
        'ß' => "ss",
        'æ' => "ae",
        'œ' => "oe",
        'ø' => "o",
        'ł' => "l",
        'đ' | 'ð' => "d",
        'ħ' => "h",
        'ı' => "i",
        'ς' => "σ",
        '‘' | '’' => "'",
        _ => return None,
    })
}
