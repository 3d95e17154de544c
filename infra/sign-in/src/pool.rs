//! The calls to a Cognito user pool.

use std::collections::HashMap;

use anyhow::{Context, Result};
use aws_config::SdkConfig;
use aws_sdk_cognitoidentityprovider::Client;
use aws_sdk_cognitoidentityprovider::types::{
    AttributeType, MessageActionType, ProviderUserIdentifierType, UserStatusType, UserType,
};
use datablock_model::Digest;

use crate::account::{Account, UID};

pub(crate) const GROUP: &str = "Users";
pub(crate) const GOOGLE: &str = "Google";

#[derive(Clone)]
pub struct Pool {
    client: Client,
    id: String,
}

/// A user who is in the pool.
pub struct Member {
    pub(crate) username: String,
    pub(crate) attributes: HashMap<String, String>,
    pub is_enabled: bool,
    /// An administrator made them, and has not yet given them a lasting password.
    pub is_unfinished: bool,
}

impl Member {
    pub fn email(&self) -> &str {
        self.attributes.get("email").map_or("", String::as_str)
    }

    pub fn uid(&self) -> Option<&str> {
        self.attributes.get(UID).map(String::as_str)
    }
}

impl Pool {
    pub fn new(config: &SdkConfig, id: &str) -> Self {
        Self { client: Client::new(config), id: id.to_owned() }
    }

    /// Whether users can sign in to it with Google.
    pub async fn has_google(&self) -> Result<bool> {
        let providers =
            self.client.list_identity_providers().user_pool_id(&self.id).max_results(60);
        let providers =
            providers.send().await.with_context(|| format!("Cannot read the pool {}", self.id))?;
        Ok(providers.providers().iter().any(|provider| provider.provider_name() == Some(GOOGLE)))
    }

    pub async fn members(&self) -> Result<Vec<Member>> {
        let mut pages = self.client.list_users().user_pool_id(&self.id).into_paginator().send();
        let mut members = Vec::new();
        while let Some(page) = pages.try_next().await.context("Cannot list the pool's users")? {
            members.extend(page.users().iter().map(Member::from));
        }
        Ok(members)
    }

    /// Makes the user of an account now, without a word to them. Gives nothing for a disabled one.
    pub async fn create(&self, account: &Account) -> Result<Option<Member>> {
        let Some(attributes) = account.attributes() else { return Ok(None) };
        let mut create =
            self.client.admin_create_user().user_pool_id(&self.id).username(&attributes["email"]);
        for (name, value) in attributes {
            create =
                create.user_attributes(AttributeType::builder().name(name).value(value).build()?);
        }
        let created = create.message_action(MessageActionType::Suppress).send().await?;
        Ok(created.user().map(Member::from))
    }

    /// Only a user who has a password may reset it, so this gives them one that nobody knows.
    pub async fn set_unknown_password(&self, member: &Member, random: Digest) -> Result<()> {
        let set =
            self.client.admin_set_user_password().user_pool_id(&self.id).username(&member.username);
        set.password(format!("{random}aA1!")).permanent(true).send().await?;
        Ok(())
    }

    /// Lets them sign in with Google, unless they already can.
    pub async fn link_google(&self, member: &Member, google_id: &str) -> Result<()> {
        if member.attributes.get("identities").is_some_and(|linked| linked.contains(google_id)) {
            return Ok(());
        }
        let identity = |provider: &str, id: &str| {
            ProviderUserIdentifierType::builder()
                .provider_name(provider)
                .provider_attribute_value(id)
        };
        let link = self.client.admin_link_provider_for_user().user_pool_id(&self.id);
        let link = link.source_user(
            identity(GOOGLE, google_id).provider_attribute_name("Cognito_Subject").build(),
        );
        link.destination_user(identity("Cognito", &member.username).build()).send().await?;
        Ok(())
    }

    pub async fn add_to_group(&self, member: &Member) -> Result<()> {
        let add =
            self.client.admin_add_user_to_group().user_pool_id(&self.id).username(&member.username);
        add.group_name(GROUP).send().await?;
        Ok(())
    }

    pub async fn disable(&self, member: &Member) -> Result<()> {
        self.client
            .admin_disable_user()
            .user_pool_id(&self.id)
            .username(&member.username)
            .send()
            .await?;
        Ok(())
    }

    pub(crate) fn with_id(&self, id: &str) -> Self {
        Self { client: self.client.clone(), id: id.to_owned() }
    }
}

impl From<&UserType> for Member {
    fn from(user: &UserType) -> Self {
        let attribute = |it: &AttributeType| Some((it.name().to_owned(), it.value()?.to_owned()));
        Self {
            username: user.username().unwrap_or_default().to_owned(),
            attributes: user.attributes().iter().filter_map(attribute).collect(),
            is_enabled: user.enabled(),
            is_unfinished: user.user_status() == Some(&UserStatusType::ForceChangePassword),
        }
    }
}
