# frozen_string_literal: true

require "json"
require "jwt"
require "net/http"

# Connects a Rails site to Datablock. Put it in app/controllers/concerns, include it in the
# controller of projects, and set DATABLOCK_URL and DATABLOCK_SECRET.
module Datablock
  PAGE_SECONDS = 12 * 60 * 60

  private

  # Call this when a project is created. It returns "datablock", or the name of the old backend, as
  # the rollout decides. Calling it again gives the project's current backend.
  def register_with_datablock(channel_id)
    backend_in(ask_datablock("POST", channel_id))
  end

  # Whether a migration or the rollout has put the project on Datablock. Unlike the above, it assigns
  # nothing, so it suits a project that may have data on the old backend.
  def on_datablock?(channel_id)
    reply = ask_datablock("GET", channel_id)
    return false if reply.code == "404" && JSON.parse(reply.body)["type"] == "PROJECT_NOT_FOUND"

    backend_in(reply) == "datablock"
  end

  # Call this for a remix, in place of registering it, if the original is on Datablock.
  def copy_in_datablock(from, to)
    backend_in(ask_datablock("POST", to, "/copy", from: from))
  end

  # Call this with all of an account's projects when it is deleted, whichever backend each is on. No
  # migration will then bring one over. It can be repeated.
  def erase_from_datablock(channel_ids)
    channel_ids.each { |channel_id| ask_datablock("DELETE", channel_id).value }
  end

  # Call this when a project's page is served. The role is "owner" for its student, "viewer" for a
  # teacher, and nil for anyone else, who must not inherit the last user's cookie.
  def set_datablock_cookie(channel_id, role)
    cookies[:datablock_token] = {
      value: role ? datablock_token(PAGE_SECONDS, role: role, channel: channel_id) : "",
      path: "/datablock_storage/#{channel_id}",
      httponly: true,
      secure: true,
      same_site: :lax
    }
  end

  def ask_datablock(method, channel_id, action = "", body = {})
    url = URI("#{ENV.fetch('DATABLOCK_URL')}/admin/projects/#{URI.encode_www_form_component(channel_id)}#{action}")
    headers = { "Authorization" => "Bearer #{datablock_token(60, role: 'admin')}", "Content-Type" => "application/json" }
    Net::HTTP.start(url.hostname, url.port, use_ssl: url.scheme == "https") do |http|
      http.send_request(method, url.path, (JSON.generate(body) if method == "POST"), headers)
    end
  end

  def backend_in(reply)
    reply.value # Raises unless the status is 2xx.
    JSON.parse(reply.body).fetch("backend")
  end

  def datablock_token(seconds, claims)
    claims = claims.merge(aud: "datablock", exp: Time.now.to_i + seconds)
    JWT.encode(claims, ENV.fetch("DATABLOCK_SECRET"), "HS256")
  end
end
