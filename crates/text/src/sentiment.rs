//! `sentiment` and `opinions`.

use weir_functions::{Arguments, Call, Definition, ModelUse, RowSource, scalar, table};
use weir_sentiment::Opinion;
use weir_types::{Reservation, Result, Value};

pub const FUNCTIONS: &[Definition] = &[
    scalar("sentiment(text text, model text = NULL) -> float8", sentiment)
        .sees_nulls()
        .uses_model(ModelUse::Chances)
        .about("How bad or good a text says that things are, from -1 to 1.")
        .example("sentiment('The battery stopped charging') < 0", "t"),
    table("opinions(text text) -> topic text, phrase text, score float8", opinions)
        .about("A row for each phrase of a text that praises or blames, with what it is about.")
        .example("topic || ': ' || phrase FROM opinions('The screen is not very bright')", "screen: not very bright"),
];

struct Opinions {
    text: Value,
    found: std::vec::IntoIter<Opinion>,
    _memory: Option<Reservation>,
}

fn sentiment(a: &[Value], call: &Call) -> Result<Value> {
    let Some(text) = a.value(0)?.as_str() else { return Ok(Value::Null) };
    let score = match call.model(a)? {
        Some(model) => crate::models::sentiment(&*model, text, call.context)?,
        None => weir_sentiment::score(text, || call.context.interrupt().check())?,
    };
    Ok(score.into())
}

fn opinions(a: &[Value], call: &Call) -> Result<Box<dyn RowSource>> {
    let (mut found, mut memory) = (Vec::new(), call.context.budget().map(|budget| budget.reservation()));
    weir_sentiment::opinions(a.text(0)?, |more| {
        found.extend(more);
        memory.iter_mut().try_for_each(|memory| memory.fit(found.capacity() * size_of::<Opinion>()))?;
        call.context.interrupt().check()
    })?;
    Ok(Box::new(Opinions { text: a.value(0)?.clone(), found: found.into_iter(), _memory: memory }))
}

impl RowSource for Opinions {
    fn next(&mut self, row: &mut [Value]) -> Result<bool> {
        let Some(Opinion { topic, phrase, score }) = self.found.next() else { return Ok(false) };
        let text = self.text.as_str().unwrap_or_default();
        (row[0], row[1], row[2]) = (topic.map(|topic| &text[topic]).into(), text[phrase].into(), score.into());
        Ok(true)
    }
}
